"use strict";
const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const form = byId("edit");
let kind, decisions, item;
let at = 0;
// A key pressed while an item loads would decide on something that the reviewer has not seen.
let busy = false;

async function request(path, decision) {
  const options = decision ? { method: "POST", body: JSON.stringify(decision) } : {};
  const response = await fetch(path, { ...options, headers: { "X-Token": token } }).catch(() => {
    throw new Error("The server has stopped, so this was not saved. Start `longreach review` again.");
  });
  const body = await response.json();
  if (!response.ok) throw new Error(body.error);
  return body;
}

async function attempt(action) {
  if (busy) return;
  busy = true;
  try {
    await action();
  } catch (error) {
    say(error.message, true);
  }
  busy = false;
}

function say(text, isError = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("error", isError);
}

function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  made.dir = "auto";
  return made;
}

function badge(id, word) {
  byId(id).textContent = byId(id).dataset.word = word;
}

function showSources() {
  const pane = byId("sources");
  pane.replaceChildren();
  for (const { name, parts: [before, marked, after] } of item.sources) {
    const text = element("p", before, marked && element("mark", marked), after);
    text.className = "text";
    pane.append(element("h3", name), text);
  }
  pane.scrollTop = (pane.querySelector("mark")?.offsetTop ?? 0) - pane.clientHeight / 3;
}

async function show(number) {
  item = await request(`/items/${number}`);
  at = number;
  const done = decisions.filter(Boolean).length;
  const against = kind === "questions" ? "rejected" : "overturned";
  const texts = {
    counts: `${done} of ${decisions.length} reviewed, ${decisions.filter((word) => word === against).length} ${against}`,
    place: `${kind === "questions" ? "Question" : "Verdict"} ${at + 1} of ${decisions.length}`,
    question: item.question,
    answers: item.answers.join("\n"),
    quotes: item.quotes?.join("\n") || "(none)",
    tags: item.tags?.length ? `Tags: ${item.tags.join(", ")}` : "",
    reply: item.reply || "(empty)",
    reason: item.reason,
    about: item.about,
  };
  for (const [id, text] of Object.entries(texts)) byId(id).textContent = text ?? "";
  byId("bar").value = done / decisions.length;
  badge("decision", decisions[at]);
  badge("verdict", item.passed ? "correct" : "incorrect");
  setEditing(false);
  showSources();
  const finished = done === decisions.length ? "Everything is reviewed and saved. You can close this page." : "";
  say(item.note || finished, Boolean(item.note));
}

async function decide(decision, edits = {}) {
  await request(`/items/${at}`, { decision, ...edits });
  decisions[at] = decision;
  const waiting = [decisions.indexOf("", at), decisions.indexOf("")].find((number) => number >= 0);
  await show(waiting ?? at);
}

async function move(step) {
  if (kind === "verdicts" && step > 0 && !decisions[at]) return say("Confirm or overturn this verdict first.");
  if (at + step >= 0 && at + step < decisions.length) await show(at + step);
}

function setEditing(editing) {
  form.hidden = !editing;
  byId("view").hidden = byId("actions").hidden = editing;
  if (!editing) return;
  const oneToALine = (texts) => texts.map((text) => text.replace(/\s+/g, " ")).join("\n");
  form.elements.question.value = item.question;
  form.elements.answers.value = oneToALine(item.answers);
  form.elements.quotes.value = oneToALine(item.quotes);
  form.elements.tags.value = item.tags.join(", ");
  form.elements.question.focus();
}

const save = () => decide("accepted", Object.fromEntries(new FormData(form)));
const moves = { arrowleft: () => move(-1), arrowright: () => move(1), k: () => move(-1), j: () => move(1) };
const keys = {
  questions: { ...moves, a: () => decide("accepted"), r: () => decide("rejected"), e: () => setEditing(true) },
  verdicts: { ...moves, c: () => decide("confirmed"), o: () => decide("overturned") },
};

document.addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  const inForm = { escape: () => setEditing(false), enter: command && save };
  const action = form.hidden ? !command && !event.altKey && keys[kind]?.[key] : inForm[key];
  if (!action) return;
  event.preventDefault();
  // A key that is held down may move through the items, but not decide them.
  if (!event.repeat || key in moves) attempt(action);
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.addEventListener("click", () => attempt(keys[kind][button.dataset.key]));
}
byId("save").addEventListener("click", () => attempt(save));
byId("cancel").addEventListener("click", () => setEditing(false));

attempt(async () => {
  const overview = await request("/items");
  ({ kind, decisions } = overview);
  document.body.dataset.kind = kind;
  byId("name").textContent = `${kind === "questions" ? "Questions in" : "Verdicts of"} ${overview.name}`;
  await show(Math.max(decisions.indexOf(""), 0));
});
