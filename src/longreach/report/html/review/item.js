// The item on show. A decision names its id and its version, so it applies to nothing but what is on the screen.

let item;
// The place in the list at which the last item stood.
let lastPlace = 0;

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

function show(found) {
  item = found;
  if (item) {
    relist(item);
    lastPlace = shown.indexOf(item.id);
  }
  const { question = [], answer = [], quote = [], document: files = [], tags = [] } = item?.fields ?? {};
  const nothing = shown.length ? `This ${noun().toLowerCase()} is gone. Press Next to go on.` : "There are none of these.";
  const texts = {
    place: item ? `${nameOf(item.id)} of ${shown.length}` : nothing,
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

// Shows the item whose id `choose` picks from the list, and returns whether there was one. If that item turns out to
// be gone or decided elsewhere, the list is out of date, and the choice is made again.
async function showChosen(choose) {
  let id = choose();
  if (id === undefined) return false;
  let found = await request(`/items/${id}`).catch((error) => {
    if (!(error instanceof Stale)) throw error;
  });
  if (found?.decision !== listed.get(id).decision) {
    await refresh();
    if ((id = choose()) === undefined) return false;
    found = await request(`/items/${id}`);
  }
  show(found);
  return true;
}

async function showFirst() {
  await refresh();
  if (!(await showChosen(() => nextWaiting() ?? shown[0]))) show(undefined);
  if (allReviewed()) say(FINISHED);
}

// Shows the current item as it is now, and returns the words for a change. Text that is being typed is kept. No other
// item takes the place of one that is gone, since the next key would decide on it.
async function showLatest() {
  await refresh();
  const old = item, typed = form.hidden ? undefined : edits();
  if (!listed.has(old.id)) {
    if (typed) return "Your text is still here, so that you can copy it.";
    show(undefined);
    return "";
  }
  const now = await request(`/items/${old.id}`);
  if (typed && now.version === old.version) return "";
  show(now);
  if (now.version === old.version) return "";
  const state = `It is now ${now.decision || "not reviewed"}.`;
  if (!typed) return `${state} The page shows the latest version.`;
  setEditing(true, typed);
  const theirs = formValues(now), before = formValues(old);
  const clashes = Object.keys(typed).filter((name) => !same(theirs[name], before[name]));
  const replaced = clashes.map((name) => ` That replaces its new ${name}, “${theirs[name].join("”, “")}”.`);
  return `${state} The form has the latest version with your changes; save again to keep them.${replaced.join("")}`;
}

async function move(step) {
  if (!item) return showChosen(() => nextWaiting(shown[lastPlace]) ?? shown[lastPlace] ?? shown.at(-1));
  if (keepsOrder() && step > 0 && !item.decision) {
    return say("Confirm or overturn this verdict first: the corrected score needs a sample with none left out.");
  }
  await showChosen(() => (listed.has(item.id) ? shown[shown.indexOf(item.id) + step] : shown[lastPlace] ?? shown.at(-1)));
}
