"""Made-up logs."""

import json


def call(id, name="look", **arguments):
    return {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_firm_logs(path, firms):
    """One conversation for each firm, in which a tool returns the firm's text."""
    conversations = (
        [
            {"role": "user", "content": f"Look up entry {number}."},
            {"role": "assistant", "content": None, "tool_calls": [call("a", entry=number)]},
            {"role": "tool", "tool_call_id": "a", "content": firm.text},
            {"role": "assistant", "content": "I have read it."},
        ]
        for number, firm in enumerate(firms)
    )
    return write_lines(path, ({"messages": messages} for messages in conversations))


def log_questions(firms):
    return [{key: value for key, value in firm.row.items() if key != "document"} for firm in firms[:30]]
