// What is shown follows from the address after "#", so that Back and a reload bring it back.
const ROWS_A_PAGE = 50, MOST_PRINTED = 2000, LONG_TEXT = 24;
const byId = (id) => document.getElementById(id);
const { columns, states, masks, suffixes } = JSON.parse(byId("data").textContent);
const pictures = Object.fromEntries(
  [...byId("pictures").children].map((figure) => [figure.dataset.row, figure.firstChild]),
);
const collator = new Intl.Collator(undefined, { numeric: true });
const plain = (text) => text.normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;
const add = (parent, tag, properties) =>
  Object.assign(parent.appendChild(document.createElement(tag)), properties);

function decoded(text) {
  const binary = atob(text), bytes = new Uint8Array(binary.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = binary.charCodeAt(at);
  return bytes.buffer;
}

for (const column of columns) {
  if (column.texts) column.codes = new Uint32Array(decoded(column.codes));
  else column.numbers = new Float64Array(decoded(column.numbers));
}
const named = (name) => columns.find((column) => column.name === name);
const cell = (column, row) => (column.texts ? column.texts[column.codes[row]] : column.numbers[row]);
const isEmpty = (value) => value === "" || Number.isNaN(value);
const textOf = (name, row) => (named(name) ? cell(named(name), row) : "");
let view = new URLSearchParams(), shown = [];

function matching(text) {
  const wanted = plain(text.trim()), all = masks.map((_, row) => row);
  if (!wanted) return all;
  // A state or a scale is matched whole, so that the rows are those that were counted.
  const whole = ["state", "scale"].map(named).find((c) => c?.texts.some((t) => plain(t) === wanted));
  if (whole || states.includes(wanted)) return all.filter((row) => whole && plain(cell(whole, row)) === wanted);
  const searched = columns.filter((column) => column.texts);
  const hits = searched.map((c) => (c.plain ??= c.texts.map(plain)).map((t) => t.includes(wanted)));
  return all.filter((row) => searched.some((column, at) => hits[at][column.codes[row]]));
}

function sorted(rows, column, direction) {
  const compare = column.texts ? collator.compare : (a, b) => a - b;
  return rows.sort((first, second) => {
    const a = cell(column, first), b = cell(column, second);
    return isEmpty(a) || isEmpty(b) ? isEmpty(a) - isEmpty(b) : direction * compare(a, b);
  });
}

function drawRows(first, count) {
  const body = document.querySelector("#eyes tbody"), rows = shown.slice(first, first + count);
  body.replaceChildren();
  for (const row of rows) {
    const line = add(body, "tr", { onclick: () => openPicture(row) });
    for (const column of columns) {
      const value = cell(column, row), box = add(line, "td");
      if (column === columns[0]) {
        const link = add(box, "a", { textContent: value, href: addressWith({ eye: row }) });
        link.onclick = (event) => event.preventDefault();
      } else if (column.texts) box.textContent = value;
      else if (isEmpty(value)) Object.assign(box, { textContent: "–", title: textOf("remarks", row) });
      else box.textContent = value.toPrecision(4);
      box.className = !column.texts ? "number" : value.length > LONG_TEXT ? "long" : "";
      if (column.name === "remarks") box.classList.add("remarks");
    }
  }
  const filter = view.get("filter") ? ` that contain “${view.get("filter")}”` : "";
  const range = rows.length ? `${first + 1} to ${first + rows.length}` : "0";
  byId("position").textContent = `${range} of ${shown.length}${filter}`;
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + count >= shown.length;
}

function addPicture(parent, row) {
  const figure = add(parent, "figure"), [mask, overlay] = suffixes;
  const file = masks[row] && masks[row].slice(0, -mask.length) + overlay;
  const lacking = (textContent) => figure.prepend(add(figure, "p", { textContent }));
  if (file) {
    const beside = "./" + file.toWellFormed().split("/").map(encodeURIComponent).join("/");
    const image = row in pictures ? pictures[row].cloneNode() : add(figure, "img", { alt: "", src: beside });
    figure.append(image);
    image.onerror = () => {
      image.remove();
      lacking(`This page does not hold its picture, which is ${file} in the study's folder.`);
    };
  } else lacking("It has no picture.");
  const caption = add(figure, "figcaption"), outlier = textOf("outlier in", row);
  add(caption, "b", { textContent: textOf("file", row) });
  caption.append(` ${textOf("state", row)}. ${outlier && `Outlier in ${outlier}. `}`);
  caption.append(textOf("remarks", row));
  return figure;
}

function drawPictures() {
  const rows = shown.filter((row) => row in pictures);
  byId("pictures").replaceChildren();
  for (const row of rows) addPicture(byId("pictures"), row).onclick = () => openPicture(row);
  byId("pictured").textContent =
    `This page holds ${counted(rows.length, "picture")} of the table's ${counted(shown.length, "row")}.`;
}

function draw() {
  const last = view;
  view = new URLSearchParams(location.hash.slice(1));
  const order = named(view.get("sort")), direction = view.has("descending") ? -1 : 1;
  if (!shown.length || ["filter", "sort", "descending"].some((n) => view.get(n) !== last.get(n))) {
    shown = matching(view.get("filter") ?? "");
    if (order) sorted(shown, order, direction);
    drawPictures();
  }
  byId("filter").value = view.get("filter") ?? "";
  document.querySelectorAll("#eyes th").forEach((heading, at) => {
    heading.ariaSort = columns[at] !== order ? "none" : direction > 0 ? "ascending" : "descending";
  });
  drawRows(Number(view.get("from")) || 0, ROWS_A_PAGE);
  const dialog = byId("picture"), eye = view.get("eye");
  dialog.querySelector("div").replaceChildren();
  if (eye in masks) {
    addPicture(dialog.querySelector("div"), Number(eye));
    if (!dialog.open) dialog.showModal();
  } else dialog.close();
}

function addressWith(changes) {
  const wanted = new URLSearchParams(view);
  for (const [name, value] of Object.entries(changes)) {
    if (value === null || value === "") wanted.delete(name);
    else wanted.set(name, value);
  }
  return `#${wanted}`;
}

function show(changes) {
  history.replaceState(null, "", addressWith(changes));
  draw();
}

function openPicture(row) {
  history.pushState("opened", "", addressWith({ eye: row }));
  draw();
}

function closePicture(event) {
  event.preventDefault();
  if (history.state === "opened") history.back();
  else show({ eye: null });
}

for (const { name } of columns) {
  const heading = add(document.querySelector("#eyes tr"), "th");
  heading.classList.toggle("remarks", name === "remarks");
  add(heading, "button", { textContent: name });
  heading.onclick = () =>
    show({ sort: name, descending: heading.ariaSort === "ascending" ? "yes" : null, from: null });
}
byId("eyes").style.setProperty("--columns", columns.length - Boolean(named("remarks")));
for (const button of document.querySelectorAll("[data-filter]")) {
  button.onclick = () => {
    show({ filter: button.dataset.filter, from: null });
    byId("filter").scrollIntoView();
  };
}
const turn = (by) => show({ from: (Number(view.get("from")) || 0) + by * ROWS_A_PAGE || null });
byId("filter").oninput = (event) => show({ filter: event.target.value, from: null });
byId("previous").onclick = () => turn(-1);
byId("next").onclick = () => turn(1);
byId("close").onclick = byId("picture").oncancel = closePicture;
onpopstate = onafterprint = draw;
onbeforeprint = () => drawRows(0, MOST_PRINTED);
draw();
