// The list of items and its filter.

let kind, notice = "";
// Every item by its id, in order, as {id, decision, needsLook, decidedElsewhere}.
let listed = new Map();
// The ids that have passed the filter since it was chosen.
let shown = [];

const noun = () => (kind === "questions" ? "Question" : "Verdict");
const against = () => (kind === "questions" ? "rejected" : "overturned");
const filters = {
  all: () => true,
  look: (entry) => entry.needsLook,
  waiting: (entry) => !entry.decision,
  against: (entry) => entry.decision === against(),
};
const count = (name) => [...listed.values()].filter(filters[name]).length;
const allReviewed = () => listed.size > 0 && !count("waiting");
// Verdicts are a random sample only as far as none is left out.
const keepsOrder = () => kind === "verdicts" && ["all", "waiting"].includes(byId("filter").value);
const nameOf = (id) => (shown.includes(id) ? `${noun()} ${shown.indexOf(id) + 1}` : `An earlier ${noun().toLowerCase()}`);

async function refresh() {
  const overview = await request("/items");
  kind = document.body.dataset.kind = overview.kind;
  notice = overview.notice;
  listed = new Map(overview.items.map(([id, decision, needsLook]) => {
    const known = listed.get(id);
    const decidedElsewhere = Boolean(decision && known && (known.decidedElsewhere || known.decision !== decision));
    return [id, { id, decision, needsLook, decidedElsewhere }];
  }));
  const before = new Set(shown), passes = filters[byId("filter").value];
  shown = [...listed.keys()].filter((id) => before.has(id) || passes(listed.get(id)));
  byId("name").textContent = `${kind === "questions" ? "Questions in" : "Verdicts of"} ${overview.name}`;
  showCounts();
}

function relist({ id, decision, flags }) {
  listed.set(id, { ...listed.get(id), id, decision, needsLook: flags.length > 0 });
  showCounts();
}

function showCounts() {
  const done = listed.size - count("waiting");
  byId("counts").textContent = `${done} of ${listed.size} reviewed, ${count("against")} ${against()}`;
  byId("bar").value = done / (listed.size || 1);
  const names = { all: "All", look: "Need a look", waiting: "Not reviewed" };
  names.against = kind === "questions" ? "Rejected" : "Overturned";
  for (const option of byId("filter").options) option.textContent = `${names[option.value]} (${count(option.value)})`;
  byId("notice").textContent = kind === "verdicts" ? gapNotice(done) : notice;
}

function gapNotice(done) {
  const gap = [...listed.values()].findIndex(filters.waiting), beyond = gap < 0 ? 0 : done - gap;
  if (!beyond) return "";
  const reviews = beyond === 1 ? "1 review after that gap does" : `${beyond} reviews after that gap do`;
  return `Under “All”, verdict ${gap + 1} is not reviewed, so ${reviews} not count towards the corrected score yet.`;
}

function nextWaiting(from) {
  const start = keepsOrder() ? 0 : Math.max(shown.indexOf(from), 0);
  return [...shown.slice(start), ...shown].find((id) => !listed.get(id).decision);
}
