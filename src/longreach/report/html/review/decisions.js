// Saving and undoing decisions.

const FINISHED = "Everything is reviewed and saved. You can close this page.";
// For each decision of this tab, the item before and after it, and the names of the edited fields.
let undoable = [];
// The saves that got no answer, as {target, decision}. The server may have made one before it fell silent.
let unanswered = [];

async function save(target, decision) {
  setSaving(true);
  try {
    const now = await request(`/items/${target.id}`, { seen: target.version, ...decision });
    recordSaved(target, decision, now);
    return now;
  } catch (error) {
    if (error instanceof Unanswered) unanswered.push({ target, decision });
    error.message = `${error instanceof Unanswered ? "Probably not" : "Not"} saved. ${error.message}`;
    throw error;
  } finally {
    setSaving(false);
  }
}

// What is typed during a save would be lost when the form closes.
function setSaving(isSaving) {
  saving = isSaving;
  for (const box of form.querySelectorAll("textarea")) box.readOnly = isSaving;
}

function recordSaved(target, decision, now) {
  unanswered = [];
  unsaved = "";
  if (decision.undo) undoable.pop();
  else undoable.push({ before: target, after: now, edited: Object.keys(decision.fields) });
  byId("undo").disabled = !undoable.length;
  relist(now);
  // The reviewer may have typed on while the server was silent.
  const { note, ...fields } = form.hidden ? decision.fields : edits();
  if (now.id === item?.id && same(fields, decision.fields)) show(now);
}

async function decide(word, { note, ...fields } = {}) {
  if (!item) return;
  const { id } = item, name = nameOf(id);
  const isSecondLook = item.decision && !listed.get(id)?.decidedElsewhere;
  try {
    await save(item, { decision: word, fields, note: note?.[0] });
  } catch (error) {
    if (!(error instanceof Stale)) throw error;
    await keysAtRest(error.message);
    return say(`${error.message} ${await showLatest()}`, true);
  }
  const saved = `${name} is ${word} and saved.`;
  try {
    say(`${saved} ${await moveOn(id, isSecondLook)}`);
  } catch (error) {
    error.message = `${saved} ${error.message}`;
    throw error;
  }
  if (allReviewed() && item.id === id) say(FINISHED);
}

// Goes on from a decided item, and returns the words for that. A decided item comes next only where the reviewer is
// going through decided items again, and never one that was just decided elsewhere.
async function moveOn(id, isSecondLook) {
  const following = () => shown.slice(shown.indexOf(id) + 1).find((other) => !listed.get(other).decidedElsewhere);
  const next = () => nextWaiting(id) ?? (isSecondLook ? following() : undefined);
  const expected = next();
  if (!(await showChosen(next))) {
    await refresh();
    if (!(await showChosen(next))) return "That was the last of these.";
  }
  return listed.get(expected)?.decidedElsewhere ? "What was decided in another tab or program is passed over." : "";
}

async function undo() {
  if (!undoable.length) return;
  const { before, after, edited } = undoable.at(-1);
  const fields = Object.fromEntries(edited.map((name) => [name, before.fields[name]]));
  let now;
  try {
    now = await save(after, { decision: before.decision, note: before.note, fields, undo: true });
  } catch (error) {
    if (!(error instanceof Stale)) throw error;
    undoable = undoable.filter((step) => step.after.id !== after.id);
    byId("undo").disabled = !undoable.length;
    const refusal = `Not undone. ${nameOf(after.id)} has been changed in another tab or program, and stays as it is.`;
    await keysAtRest(refusal);
    await (item ? showLatest() : refresh());
    return say(refusal, true);
  }
  if (!shown.includes(now.id)) shown = [...listed.keys()].filter((id) => id === now.id || shown.includes(id));
  show(now);
  say(`Undone: this is ${now.decision || "not reviewed"} again.`);
}

// After a lost connection, finds out what became of the saves that got no answer.
async function carryOn() {
  await refresh();
  const asked = unanswered;
  let lastWasSaved = false;
  for (const { target, decision } of asked.filter(({ target }) => listed.has(target.id))) {
    const now = await request(`/items/${target.id}`);
    const isMade = holds(now, decision);
    if (isMade && unanswered.length) recordSaved(target, decision, now);
    lastWasSaved = isMade && decision === asked.at(-1).decision;
  }
  unanswered = [];
  if (asked.length && !lastWasSaved) {
    const { target, decision } = asked.at(-1);
    const lost = decision.undo ? "undo" : "decision";
    unsaved = `Your last ${lost} was not saved: check ${nameOf(target.id).toLowerCase()} and make it again.`;
  }
  const changed = (await (item ? showLatest() : showFirst())) ?? "";
  say(`Connected again. ${lastWasSaved ? "Your last decision was saved." : ""} ${changed}`.trim(), Boolean(changed));
}

function holds(now, { decision, note = now.note, fields }) {
  const isEdited = Object.keys(fields).every((name) => same(now.fields[name], fields[name]));
  return now.decision === decision && now.note === note && isEdited;
}
