// The form that edits a question.

const form = byId("edit");
const formValues = ({ fields, note }) => ({ ...fields, tags: [fields.tags.join(", ")], note: [note] });
const same = (one, other) => JSON.stringify(one) === JSON.stringify(other);
const hasEdits = () => !form.hidden && Object.keys(edits()).length > 0;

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
  const values = { ...formValues(item), ...typed, ...(typed.tags && { tags: [typed.tags.join(", ")] }) };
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
    if (!same(values, filled(formValues(item)[group.name]))) changed[group.name] = values;
  }
  if (changed.tags) changed.tags = filled(changed.tags.join().split(/[,;|\n]/));
  if (changed.note) changed.note = [changed.note.join("")];
  return changed;
}
