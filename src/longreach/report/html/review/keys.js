// Keys and buttons. One gesture makes one decision, and only where it is aimed at the item.

// A key or a tap that follows another within this many milliseconds was not a reply to what the first brought up.
const BURST = 400;
let lastTap = -Infinity, lastPress = -Infinity, filterIsTypedOn = false;

const saveEdits = () => decide("accepted", edits());
const moves = { arrowleft: () => move(-1), arrowright: () => move(1), k: () => move(-1), j: () => move(1) };
const keys = {
  questions: { ...moves, u: undo, a: () => decide("accepted"), r: () => decide("rejected"), e: () => setEditing(true) },
  verdicts: { ...moves, u: undo, c: () => decide("confirmed"), o: () => decide("overturned") },
};
const focusItem = () => byId("item").focus({ preventScroll: true });

function press(action) {
  lastPress = performance.now();
  attempt(action);
}

// After a refusal, waits until the reviewer stops pressing keys, since those were meant for the items to come.
async function keysAtRest(refusal) {
  for (let last; last !== lastPress; ) {
    if (last !== undefined) say(refusal, true);
    last = lastPress;
    await sleep(BURST);
  }
}

function actionFor(event, key) {
  const command = event.ctrlKey || event.metaKey;
  if (event.altKey) return undefined;
  if (!form.hidden) return { escape: () => setEditing(false), enter: command && saveEdits }[key];
  if (command) return key === "z" && !event.shiftKey && undo;
  return !(event.shiftKey && key.startsWith("arrow")) && keys[kind]?.[key];
}

document.addEventListener("keydown", (event) => {
  // Safari marks the key that ends a composition only by this code.
  if (event.isComposing || event.keyCode === 229) return;
  const key = event.key.toLowerCase();
  if (event.target === byId("filter")) {
    filterIsTypedOn = true;
    if (key !== "enter" && key !== "escape") return;
    event.preventDefault();
    return focusItem();
  }
  // A key that is held down may move through the items, but not decide them, nor press a button that does.
  if (event.repeat && key === "enter" && event.target.matches("button")) event.preventDefault();
  if (event.repeat && key === "e" && !form.hidden && !hasEdits()) event.preventDefault();
  const action = actionFor(event, key);
  if (!action) return;
  event.preventDefault();
  if (form.hidden && event.target.matches("button")) focusItem();
  if (!event.repeat || key in moves) press(action);
});

function onPress(button, action) {
  // A button that took the focus from a click would be pressed again by Space, which is meant to scroll.
  button.addEventListener("mousedown", (event) => {
    event.preventDefault();
    if (form.hidden) focusItem();
  });
  button.addEventListener("click", (event) => {
    const isTap = event.pointerType === "touch";
    const again = event.detail > 1 || (isTap && event.timeStamp - lastTap < BURST);
    if (isTap) lastTap = event.timeStamp;
    if (!again || button.dataset.key in moves) press(action);
  });
}
for (const button of document.querySelectorAll("[data-key]")) onPress(button, () => keys[kind]?.[button.dataset.key]());
onPress(byId("save"), saveEdits);
onPress(byId("cancel"), () => setEditing(false));
for (const button of form.querySelectorAll(".more")) button.addEventListener("click", () => addBox(button.parentElement).focus());

byId("filter").addEventListener("pointerdown", () => (filterIsTypedOn = false));
byId("filter").addEventListener("change", () => {
  // The rest of a name that is being typed must still go to the filter.
  if (!filterIsTypedOn || document.activeElement !== byId("filter")) focusItem();
  attemptWhenFree(() => {
    shown = [];
    return showFirst();
  });
});
addEventListener("beforeunload", (event) => {
  if (saving || hasEdits()) event.preventDefault();
});

attempt(showFirst);
