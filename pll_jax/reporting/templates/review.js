"use strict";
// Users' text only ever becomes text nodes. Rows are answered in order, and none can be skipped.
const byId = (id) => document.getElementById(id);
const review = JSON.parse(byId("review").textContent);
const PREFIX = "pll-jax review ", STORE = PREFIX + review.digest;
const MOST_FOUND = 50;
// Where classes are numbers, the key 3 must not mean the third of them.
const areNumbers = review.classes.filter((name) => /^\W*\d/.test(name)).length > review.classes.length / 2;
const KEYS = areNumbers ? "abcdefghijklmnopqrstuvwxyz" : "1234567890";

let answers = []; // For each row so far, the numbers of its classes; none for "can't tell".
let isSaved = true;
let picked = null; // A Set, while "One of these" is on.
let typed = ""; // The start of a key of several characters.

function element(tag, text = "", ...children) {
  const node = Object.assign(document.createElement(tag), { textContent: text });
  node.append(...children);
  return node;
}

// Text in its own writing direction, which cannot turn its neighbours round.
const isolated = (tag, text) => Object.assign(element(tag, text), { dir: "auto" });

// The second half of a double click would answer the next row unseen.
const once = (action) => (event) => event.detail > 1 || action();

function cellOf(answer) {
  const names = answer.map((number) => review.classes[number]);
  return answer.some((number) => review.awkward[number]) ? JSON.stringify(names) : names.join("|") || "?";
}

// The rows come in random order, so leaving out those that were not reached biases nothing.
function sheet() {
  const lines = answers.map((answer, row) => [...review.keys[row], cellOf(answer)]);
  const line = (cells) => cells.map((cell) => `"${cell.replaceAll('"', '""')}"`).join(",") + "\n";
  return "\ufeff" + [[...review.header, "verified"], ...lines].map(line).join("");
}

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    byId("forgetful").hidden = false;
  }
}

function remember() {
  const kept = { answers, isSaved, page: location.pathname, sheet: isSaved ? "" : sheet() };
  withStorage((storage) => storage.setItem(STORE, JSON.stringify(kept)));
}

function recall() {
  ({ answers, isSaved } = withStorage((storage) => JSON.parse(storage.getItem(STORE))) ?? { answers, isSaved });
  showRow();
}

function download(text, name) {
  const href = URL.createObjectURL(new Blob([text], { type: "text/csv" }));
  Object.assign(element("a"), { href, download: name }).click();
}

function save() {
  if (!answers.length) return;
  download(sheet(), review.file);
  isSaved = true;
  remember();
  showChoices();
}

// A new review may have been written over one that was under way.
function offerEarlier(storage) {
  for (const key of Object.keys(storage).filter((key) => key.startsWith(PREFIX) && key !== STORE)) {
    const kept = JSON.parse(storage.getItem(key));
    if (kept.page !== location.pathname || kept.isSaved) continue;
    byId("earlier").hidden = false;
    byId("rescue").onclick = () => {
      download(kept.sheet, "earlier-" + review.file);
      storage.setItem(key, JSON.stringify({ ...kept, isSaved: true, sheet: "" }));
      byId("earlier").hidden = true;
    };
  }
}

function change(changed) {
  [answers, isSaved] = [changed, !changed.length];
  remember();
  showRow();
}

function answer(numbers) {
  if (review.rows[answers.length]) change([...answers, [...numbers].sort((a, b) => a - b)]);
}

function choose(numbers) {
  if (!picked) return answer(numbers);
  const isOn = numbers.every((number) => picked.has(number));
  numbers.forEach((number) => (isOn ? picked.delete(number) : picked.add(number)));
  leaveSearch();
}

function leaveSearch() {
  byId("search").value = typed = "";
  document.activeElement.blur();
  showChoices();
}

function showRow() {
  const row = review.rows[answers.length];
  picked = null;
  byId("question").hidden = !row;
  byId("done").hidden = !!row;
  if (row) {
    const images = row.images.map(([alt, jpeg]) =>
      jpeg ? Object.assign(element("img"), { alt, src: "data:image/jpeg;base64," + jpeg }) : element("p", `There is no image in ${alt}.`));
    const texts = row.texts.flatMap(([name, text]) => [isolated("h3", name), isolated("blockquote", text)]);
    const values = row.values.map(([name, value]) => element("div", "", isolated("dt", name), isolated("dd", value || "\u2013")));
    byId("content").replaceChildren(isolated("h2", row.title), ...images, ...texts, element("dl", "", ...values));
    byId("content").scrollTop = byId("choices").scrollTop = 0;
  }
  leaveSearch();
}

// All of a row's keys have one length, so none is the start of another.
function keyOf(place, count) {
  if (count <= KEYS.length) return KEYS[place];
  if (!areNumbers) return String(place + 1).padStart(String(count).length, "0");
  return keyOf(Math.floor(place / KEYS.length), Math.ceil(count / KEYS.length)) + KEYS[place % KEYS.length];
}

const folded = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").replaceAll("_", " ").toLowerCase().trim();

// The classes and coarse names that hold every word, the closest first.
function found(query) {
  const wanted = folded(query);
  const rank = ([name]) => (name === query ? 0 : folded(name) === wanted ? 1 : folded(name).startsWith(wanted) ? 2 : 3);
  const fitting = review.names.filter(([name]) => wanted.split(/\s+/).every((word) => folded(name).includes(word)));
  return fitting.sort((a, b) => rank(a) - rank(b)).slice(0, MOST_FOUND);
}

function choice(name, numbers, key) {
  const button = element("button", "", ...(key ? [element("kbd", key)] : []), isolated("span", name));
  if (numbers.length > 1) button.append(element("small", `any of ${numbers.length}`));
  if (picked) button.setAttribute("aria-pressed", numbers.every((number) => picked.has(number)));
  button.dataset.key = key;
  button.onclick = once(() => choose(numbers));
  return button;
}

function showChoices() {
  const row = review.rows[answers.length], query = byId("search").value.trim();
  const numbers = [...new Set([...(row?.candidates ?? []), ...(picked ?? [])])];
  const buttons = query
    ? found(query).map(([name, leaves], place) => choice(name, leaves, place ? "" : "Enter"))
    : numbers.map((number, place) => choice(review.classes[number], [number], place < row.candidates.length ? keyOf(place, row.candidates.length) : ""));
  byId("choices").replaceChildren(...(buttons.length ? buttons : [element("p", "No class has such a name.")]));
  byId("prompt").textContent = picked ? "Pick all that it may be, then confirm." : "Which is it?";
  byId("several").setAttribute("aria-pressed", !!picked);
  byId("confirm").hidden = !picked;
  byId("confirm").disabled = !picked?.size;
  byId("several").disabled = byId("unknown").disabled = !row;
  byId("undo").disabled = byId("save").disabled = !answers.length;
  byId("save").classList.toggle("due", !row && !isSaved);
  byId("left").textContent = `${review.rows.length - answers.length} of ${review.rows.length} left`;
  Object.assign(byId("progress"), { max: review.rows.length, value: answers.length });
  const last = answers.at(-1)?.map((number) => review.classes[number]).join(" or ");
  byId("last").textContent = answers.length ? `Last answer: ${last || "can't tell"}` : "No answer yet.";
  byId("advice").textContent = isSaved
    ? `They were saved among your downloads as ${review.file}. Send that file back, or give it to pll-jax as --verified.`
    : "Save them now, with the button above.";
}

function pressKey(character) {
  const buttons = [...byId("choices").children], start = typed + character;
  const whole = buttons.find((button) => button.dataset.key === start);
  typed = !whole && buttons.some((button) => button.dataset.key?.startsWith(start)) ? start : "";
  whole?.click();
}

function onKey(event) {
  const { key } = event, search = byId("search"), isTyping = event.target === search && search.value;
  const isCommand = (event.ctrlKey || event.metaKey) && !event.getModifierState("AltGraph");
  const click = (id) => () => byId(id).click();
  let actions = { Backspace: click("undo"), "?": click("unknown"), "+": click("several"), Escape: showRow };
  if (!event.target.matches("button")) actions.Enter = click("confirm");
  if (isTyping) actions = { Enter: () => byId("choices").querySelector("button")?.click(), Escape: leaveSearch };
  if (event.target === search) delete actions.Backspace; // One too many would undo an answer.
  if (isCommand) actions = isTyping ? { s: save } : { s: save, z: click("undo") };
  const isPlain = !isCommand && key.length === 1 && key !== " " && event.target !== search;
  const isKey = isPlain && KEYS.includes(key.toLowerCase()) && !search.value;
  const action = actions[key] ?? (isKey ? () => pressKey(key.toLowerCase()) : null);
  if (event.isComposing || !(action || isPlain)) return;
  if (action || key === "/") event.preventDefault();
  if (!action) search.focus();
  else if (!event.repeat) action(); // A key that is held down would answer rows unseen.
}

byId("several").onclick = () => {
  picked = picked ? null : new Set();
  leaveSearch();
};
byId("confirm").onclick = () => answer(picked);
byId("unknown").onclick = once(() => answer([]));
byId("undo").onclick = () => change(answers.slice(0, -1));
byId("save").onclick = save;
byId("search").oninput = showChoices;
addEventListener("keydown", onKey);
// The page may be open in another tab too.
addEventListener("storage", (event) => event.key === STORE && recall());
addEventListener("beforeunload", (event) => !isSaved && !byId("forgetful").hidden && event.preventDefault());
recall();
withStorage(offerEarlier);
