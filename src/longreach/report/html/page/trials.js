// The trials behind a point, a cell or a row. Their texts only ever become text nodes.
(() => {
  "use strict";
  const PAGE = 50;
  const $ = (id) => document.getElementById(id);
  const count = (n) => n.toLocaleString("en");
  let data;

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    made.className = className;
    made.append(...children);
    return made;
  }

  function button(label, action) {
    const made = element("button", "", label);
    made.addEventListener("click", action);
    return made;
  }

  const kindOf = ([, , , score]) => (score === null ? "unscored" : score === 1 ? "right" : "wrong");

  // A stretch of the prompt is a text's number, evidence as [number], its marked words as [number, 1], or minus the
  // characters left out.
  function stretch(part) {
    if (Array.isArray(part)) return element(part[1] ? "mark" : "span", "evidence", data.texts[part[0]]);
    return part < 0 ? element("span", "gap", `⋯ ${count(-part)} characters ⋯`) : data.texts[part];
  }

  function fields(condition, [id, , outcome, , detail]) {
    const list = element("dl", "");
    const add = (name, className, ...content) => {
      if (content.some(Boolean)) list.append(element("dt", "", name), element("dd", className, ...content));
    };
    if (detail) {
      const [question, gold, answer, reason, sources, reply, tokens, positions, sent] = detail;
      const places = positions.length ? `; the evidence starts at token ${positions.map(count).join(" · ")}` : "";
      add("Question", "", data.texts[question]);
      add("Right answer", "", data.texts[gold]);
      add("Source", "", data.texts[sources]);
      add("Its answer", "", data.texts[answer]);
      add("Reason", "", data.texts[reason]);
      if (reply !== null) add("Reply", "block", data.texts[reply] || "(empty)");
      if (tokens) add("Whole text", "", `${count(tokens)} tokens${places}`);
      for (const [title, parts] of sent) {
        add(data.texts[title], data.texts[title] === "Strategy" ? "" : "block", ...parts.map(stretch));
      }
    } else if (data.texts[outcome] !== "pending") {
      add("Texts", "", data.redacted ? "Left out: this report is redacted." : "Left out, to keep this file small.");
    }
    const folder = data.texts[condition.run];
    const argument = /^[\w@%+=:,./\\-]+$/.test(folder) ? folder : `'${folder.replaceAll("'", "'\\''")}'`;
    add("In full", "", element("code", "", `longreach show ${argument} ${id}`));
    return list;
  }

  function entry(condition, trial) {
    const [id, problem, outcome, score, detail] = trial;
    const label = data.texts[outcome] + (score > 0 && score < 1 ? ` (${Math.round(score * 100)}%)` : "");
    const hint = element("span", "note", `problem ${problem}${detail || data.redacted ? "" : " · no texts"}`);
    const summary = element("summary", "", element("span", `badge ${kindOf(trial)}`, label), `Trial ${id}`, hint);
    const made = element("details", "trial", summary);
    made.addEventListener("toggle", () => made.append(fields(condition, trial)), { once: true });
    return made;
  }

  function list(condition, trials, from = 0) {
    const holder = $("trials-list");
    holder.append(...trials.slice(from, from + PAGE).map((trial) => entry(condition, trial)));
    if (from + PAGE < trials.length) {
      holder.append(button(`Show more (${count(trials.length - from - PAGE)} left)`, (event) => {
        event.target.remove();
        list(condition, trials, from + PAGE);
      }));
    }
  }

  function open(number) {
    data ??= JSON.parse($("data").textContent);
    const condition = data.conditions[number];
    const kinds = ["wrong", "unscored", "right"];
    const rank = (trial) => (trial[4] ? 0 : kinds.length) + kinds.indexOf(kindOf(trial));
    const all = [...condition.trials].sort((a, b) => rank(a) - rank(b) || a[0] - b[0]);
    const cut = all.length < condition.total ? ` A selection of its ${count(condition.total)} trials is listed.` : "";
    $("trials-title").textContent = condition.title;
    $("trials-axes").textContent = data.texts[condition.axes];
    $("trials-score").textContent = `Score: ${condition.score}.${cut}`;
    const groups = [["all", all], ...kinds.map((kind) => [kind, all.filter((trial) => kindOf(trial) === kind)])];
    const filters = groups.filter(([, trials]) => trials.length).map(([name, trials]) =>
      button(`${name} ${count(trials.length)}`, (event) => {
        for (const filter of filters) filter.setAttribute("aria-pressed", filter === event.target);
        $("trials-list").replaceChildren();
        list(condition, trials);
        $("trials-list").firstChild.open = true;
      }));
    $("trials-filters").replaceChildren(...filters);
    filters[0].click();
    $("trials").showModal();
    $("trials").scrollTop = 0;
    history.pushState("trials", "");
  }

  function choose(event) {
    const target = event.target.closest("[data-c]");
    if (!target) return;
    event.preventDefault();
    open(Number(target.dataset.c));
  }

  document.addEventListener("click", choose);
  document.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && choose(event));
  // The open dialog is an entry of the history, so that a phone's Back closes it and does not leave the page.
  addEventListener("popstate", () => $("trials").close());
  $("trials").addEventListener("close", () => history.state === "trials" && !$("trials").open && history.back());
  $("trials").addEventListener("mousedown", (event) => {
    const box = $("trials").getBoundingClientRect();
    const { clientX: x, clientY: y } = event;
    if (x < box.left || x > box.right || y < box.top || y > box.bottom) $("trials").close();
  });
})();
