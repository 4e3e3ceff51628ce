"use strict";
const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
const form = byId("edit");
// In milliseconds: when to say that an answer is late, when to give up on it, and how often to look for the server.
const LATE = 700, GIVE_UP = 30000, RETRY = 1000;
// A second tap within this many milliseconds belongs to the first.
const DOUBLE_TAP = 400;
const FINISHED = "Everything is reviewed and saved. You can close this page.";

let kind, item;
// Every item, as {id, decision, needsLook}. `shown` holds the ids that passed the filter when it was chosen.
let listed = [], shown = [];
// For each decision of this tab, the item before and after it.
const undoable = [];
// A key pressed while an item loads would decide on something that the reviewer has not seen.
let busy = false, saving = false, lastTap = -Infinity, reconnecting = false;

class Refused extends Error {}
class Stale extends Refused {}

async function request(path, decision) {
  const options = decision ? { method: "POST", body: JSON.stringify(decision) } : {};
  let response, body;
  try {
    response = await fetch(path, { ...options, headers: { "X-Token": token }, signal: AbortSignal.timeout(GIVE_UP) });
    body = await response.json();
  } catch {
    throw new Error("The server does not answer. Start `longreach review` again; this page will then reconnect.");
  }
  if (!response.ok) throw new (response.status === 409 ? Stale : Refused)(body.error);
  return body;
}

async function attempt(action) {
  if (busy) return;
  busy = true;
  const late = setTimeout(() => say(saving ? "Not saved yet: waiting for the server…" : "Loading…", saving), LATE);
  try {
    await action();
  } catch (error) {
    clearTimeout(late);
    const lost = saving ? "Not saved. " : "";
    const now = error instanceof Stale ? await showChanged().catch(() => "") : "";
    say(`${lost}${error.message} ${now}`, true);
    if (!(error instanceof Refused)) reconnect(lost);
  }
  clearTimeout(late);
  busy = saving = false;
}

async function reconnect(lost) {
  if (reconnecting) return;
  reconnecting = true;
  const isDown = () => request("/items").then(() => false, (error) => !(error instanceof Refused));
  do await new Promise((resolve) => setTimeout(resolve, RETRY));
  while (await isDown());
  reconnecting = false;
  attempt(async () => {
    await (form.hidden ? refreshAndShow(item?.id) : refresh());
    say(`Connected again.${lost && " Your last decision was not saved; check it and make it again."}`, Boolean(lost));
  });
}

function say(text, isError = false) {
  byId("message").textContent = text;
  byId("message").classList.toggle("error", isError);
}

// The list of items and its filter.

const against = () => (kind === "questions" ? "rejected" : "overturned");
const filters = {
  all: () => true,
  look: (entry) => entry.needsLook,
  waiting: (entry) => !entry.decision,
  against: (entry) => entry.decision === against(),
};
const chosenFilter = () => filters[byId("filter").value];
const allReviewed = () => listed.length > 0 && !listed.some(filters.waiting);

async function refresh() {
  const overview = await request("/items");
  kind = document.body.dataset.kind = overview.kind;
  listed = overview.items.map(([id, decision, needsLook]) => ({ id, decision, needsLook }));
  const before = new Set(shown);
  shown = listed.filter((entry) => before.has(entry.id) || chosenFilter()(entry)).map((entry) => entry.id);
  byId("name").textContent = `${kind === "questions" ? "Questions in" : "Verdicts of"} ${overview.name}`;
  byId("notice").textContent = overview.notice;
  showCounts();
}

function showCounts() {
  const count = (name) => listed.filter(filters[name]).length;
  const done = listed.length - count("waiting");
  byId("counts").textContent = `${done} of ${listed.length} reviewed, ${count("against")} ${against()}`;
  byId("bar").value = done / (listed.length || 1);
  const names = { all: "All", look: "Need a look", waiting: "Not reviewed" };
  names.against = kind === "questions" ? "Rejected" : "Overturned";
  for (const option of byId("filter").options) option.textContent = `${names[option.value]} (${count(option.value)})`;
}

// Brings an item's line up to date. Its id changes where its question was reworded.
function relist(id, now) {
  const entry = listed.find((other) => other.id === id);
  if (entry) Object.assign(entry, { id: now.id, decision: now.decision, needsLook: now.flags.length > 0 });
  shown = shown.map((other) => (other === id ? now.id : other));
  showCounts();
}

function nextWaiting(from) {
  const waiting = new Set(listed.filter(filters.waiting).map((entry) => entry.id));
  return [...shown.slice(Math.max(shown.indexOf(from), 0)), ...shown].find((id) => waiting.has(id));
}

// One item.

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
  for (const { name, parts } of item?.sources ?? []) {
    const text = element("p", ...parts.map((part, place) => (place % 2 ? element("mark", part) : part)));
    text.className = "text";
    pane.append(element("h3", name), text);
  }
  if (item && !item.sources.length) pane.append(element("h3", "No passage was found for this question."));
  pane.scrollTop = (pane.querySelector("mark")?.offsetTop ?? 0) - pane.clientHeight / 3;
}

async function show(id) {
  item = id === undefined ? undefined : await request(`/items/${id}`);
  if (item) relist(id, item);
  const { question = [], answer = [], quote = [], document: files = [], tags = [] } = item?.fields ?? {};
  const noun = kind === "questions" ? "Question" : "Verdict";
  const texts = {
    place: item ? `${noun} ${shown.indexOf(id) + 1} of ${shown.length}` : "There are none of these.",
    question: question.join(" ") || "(no question)",
    answers: answer.join("\nor: ") || "(none)",
    quotes: quote.join("\n\n") || "(none)",
    documents: files.join("\n") || "(any)",
    tags: tags.length ? `Tags: ${tags.join(", ")}` : "",
    reply: item?.reply || "(empty)",
    reason: item?.reason,
    about: item?.about,
  };
  for (const [name, text] of Object.entries(texts)) byId(name).textContent = text ?? "";
  byId("flags").replaceChildren(...(item?.flags ?? []).map((flag) => element("li", flag)));
  badge("decision", item?.decision ?? "");
  badge("verdict", item?.passed ? "correct" : "incorrect");
  setEditing(false);
  showSources();
  for (const pane of [byId("reply"), byId("item"), document.querySelector("main")]) pane.scrollTop = 0;
}

async function refreshAndShow(id) {
  await refresh();
  await show(shown.includes(id) ? id : (nextWaiting() ?? shown[0]));
  if (allReviewed()) say(FINISHED);
}

// Shows what another tab or program did, and returns the words for that. Text that is being typed is kept.
async function showChanged() {
  if (form.hidden) {
    await refreshAndShow(item?.id);
    return "The page now shows the latest version.";
  }
  await refresh();
  if (!shown.includes(item.id)) return "Your text is still here, so that you can copy it.";
  const typed = edits();
  await show(item.id);
  setEditing(true, typed);
  return `It is now ${item.decision || "not reviewed"}. The form has the latest version with your changes; save again.`;
}

// Deciding.

async function save(target, decision) {
  saving = true;
  const now = await request(`/items/${target.id}`, { seen: target.version, ...decision });
  saving = false;
  relist(target.id, now);
  return now;
}

async function decide(decision, { note, ...fields } = {}) {
  if (!item) return;
  const before = item, place = byId("place").textContent.split(" of ")[0];
  item = await save(before, { decision, fields, note: note?.[0] });
  undoable.push({ before, after: item, edited: Object.keys(fields) });
  byId("undo").disabled = false;
  setEditing(false);
  // In a list of items that are all decided, the reviewer is going through them again.
  let next = (before.decision && shown[shown.indexOf(item.id) + 1]) || nextWaiting(item.id);
  if (!next) {
    await refresh();
    next = nextWaiting();
  }
  // The message comes last, since keys are ignored until the item has loaded.
  await show(next ?? (shown.includes(item.id) ? item.id : shown[0]));
  const saved = `${place} is ${decision} and saved.`;
  say(next ? saved : allReviewed() ? FINISHED : `${saved} That was the last of these.`);
}

async function undo() {
  if (!undoable.length) return;
  const { before, after, edited } = undoable.at(-1);
  const fields = Object.fromEntries(edited.map((name) => [name, before.fields[name]]));
  try {
    item = await save(after, { decision: before.decision, note: before.note, fields, undo: true });
    undoable.pop();
  } catch (error) {
    if (error instanceof Stale) undoable.pop();
    throw error;
  } finally {
    byId("undo").disabled = !undoable.length;
  }
  if (!shown.includes(item.id)) shown.push(item.id);
  await show(item.id);
  say(`Undone: this is ${item.decision || "not reviewed"} again.`);
}

async function move(step) {
  const inOrder = kind === "verdicts" && byId("filter").value === "all";
  if (inOrder && step > 0 && !item?.decision) return say("Confirm or overturn this verdict first.");
  const id = shown[shown.indexOf(item?.id) + step];
  if (id !== undefined) await show(id);
}

// Editing.

const formValues = () => ({ ...item.fields, tags: [item.fields.tags.join(", ")], note: [item.note] });

function addBox(group, value = "") {
  const box = element("textarea");
  box.value = value;
  box.rows = Math.min(Math.ceil(value.length / 60) + value.split("\n").length - 1, 8) || 1;
  box.setAttribute("aria-label", group.querySelector("legend").textContent);
  group.insertBefore(box, group.querySelector(".more"));
  return box;
}

function setEditing(editing, typed = {}) {
  if (editing && !item) return;
  const leaving = !form.hidden && !editing;
  form.hidden = byId("editing").hidden = !editing;
  byId("view").hidden = editing || !item;
  byId("actions").hidden = byId("filter").disabled = editing;
  say("");
  if (leaving) byId("item").focus({ preventScroll: true });
  if (!editing) return;
  const values = { ...formValues(), ...typed, ...(typed.tags && { tags: [typed.tags.join(", ")] }) };
  for (const group of form.querySelectorAll("fieldset")) {
    for (const box of group.querySelectorAll("textarea")) box.remove();
    for (const value of values[group.name].length ? values[group.name] : [""]) addBox(group, value);
  }
  form.querySelector("textarea").focus();
}

// Returns the fields that the form changes. The others are not sent, so that their cells stay as they are.
function edits() {
  const changed = {}, filled = (values) => values.map((value) => value.trim()).filter(Boolean);
  for (const group of form.querySelectorAll("fieldset")) {
    const values = filled([...group.querySelectorAll("textarea")].map((box) => box.value));
    if (JSON.stringify(values) !== JSON.stringify(filled(formValues()[group.name]))) changed[group.name] = values;
  }
  if (changed.tags) changed.tags = filled(changed.tags.join().split(/[,;|\n]/));
  if (changed.note) changed.note = [changed.note.join("")];
  return changed;
}

// Keys and buttons.

const saveEdits = () => decide("accepted", edits());
const moves = { arrowleft: () => move(-1), arrowright: () => move(1), k: () => move(-1), j: () => move(1) };
const keys = {
  questions: { ...moves, u: undo, a: () => decide("accepted"), r: () => decide("rejected"), e: () => setEditing(true) },
  verdicts: { ...moves, u: undo, c: () => decide("confirmed"), o: () => decide("overturned") },
};

document.addEventListener("keydown", (event) => {
  const command = event.ctrlKey || event.metaKey;
  const key = event.key.toLowerCase();
  // A key that is held down may move through the items, but not decide them, nor press a button that does.
  if (event.repeat && key === "enter" && event.target.matches("button")) event.preventDefault();
  if (event.isComposing || (key in moves && event.target.matches("select"))) return;
  const inForm = { escape: () => setEditing(false), enter: command && saveEdits };
  const outside = command ? key === "z" && !event.shiftKey && undo : !event.altKey && keys[kind]?.[key];
  const action = form.hidden ? outside : inForm[key];
  if (event.repeat && key === "e" && !form.hidden && !Object.keys(edits()).length) event.preventDefault();
  if (!action) return;
  event.preventDefault();
  if (!event.repeat || key in moves) attempt(action);
});

function onPress(button, action) {
  button.addEventListener("click", (event) => {
    const isTap = event.pointerType === "touch";
    const again = event.detail > 1 || (isTap && event.timeStamp - lastTap < DOUBLE_TAP);
    if (isTap) lastTap = event.timeStamp;
    if (!again || button.dataset.key in moves) attempt(action);
  });
}
for (const button of document.querySelectorAll("[data-key]")) onPress(button, () => keys[kind]?.[button.dataset.key]());
onPress(byId("save"), saveEdits);
onPress(byId("cancel"), () => setEditing(false));
for (const button of form.querySelectorAll(".more")) button.addEventListener("click", () => addBox(button.parentElement).focus());

byId("filter").addEventListener("change", async () => {
  while (busy) await new Promise((resolve) => setTimeout(resolve, 20));
  shown = [];
  byId("item").focus();
  attempt(refreshAndShow);
});
addEventListener("beforeunload", (event) => {
  if (saving || (!form.hidden && Object.keys(edits()).length)) event.preventDefault();
});

attempt(refreshAndShow);
