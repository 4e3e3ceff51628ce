"use strict";
// Requests to the server, and the message that says how they ended.

const token = new URLSearchParams(location.search).get("token");
const byId = (id) => document.getElementById(id);
// In milliseconds: when to say that an answer is late, when to give up on reading, and how often to look for the server.
const LATE = 700, GIVE_UP = 30000, RETRY = 1000;

// A key pressed while an item loads would decide on something that the reviewer has not seen.
let busy = false, saving = false, reconnecting = false;
// The sentence about a decision that was not saved. It stays on show until another is saved.
let unsaved = "";

class Unanswered extends Error {}
class Stale extends Error {}

const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

async function request(path, decision) {
  // A save is never given up, since the server may still make it.
  const options = decision ? { method: "POST", body: JSON.stringify(decision) } : { signal: AbortSignal.timeout(GIVE_UP) };
  let response, body;
  try {
    response = await fetch(path, { ...options, headers: { "X-Token": token } });
    body = await response.json();
  } catch {
    throw new Unanswered("The server does not answer. Start `longreach review` again; this page will then reconnect.");
  }
  if (!response.ok) throw new (response.status === 409 ? Stale : Error)(body.error);
  return body;
}

// Runs an action unless another is under way, and shows its failure.
async function attempt(action) {
  if (busy) return;
  busy = true;
  const late = setInterval(() => saving && say("Not saved yet: waiting for the server…", true), LATE);
  const slow = setTimeout(() => !saving && !byId("message").textContent && say("Loading…"), LATE);
  try {
    await action();
  } catch (error) {
    say(error.message, true);
    if (error instanceof Unanswered) reconnect();
  }
  clearInterval(late);
  clearTimeout(slow);
  busy = false;
}

async function attemptWhenFree(action) {
  while (busy) await sleep(20);
  await attempt(action);
}

async function reconnect() {
  if (reconnecting) return;
  reconnecting = true;
  const isDown = () => request("/items").then(() => false, (error) => error instanceof Unanswered);
  do await sleep(RETRY);
  while (await isDown());
  reconnecting = false;
  attemptWhenFree(carryOn);
}

function say(text, isError = false) {
  byId("message").textContent = `${text} ${unsaved}`.trim();
  byId("message").classList.toggle("error", isError || Boolean(unsaved));
}
