// Conveniences only: the page is whole without them. Users' text is only ever set as text.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function onPress(element, action) {
  element.tabIndex = 0;
  element.onclick = action;
  element.onkeydown = event => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    action();
  };
}

// A summary, or an index further up, gives its own place in the link. Only a relative path is followed.
const from = new URLSearchParams(location.search).get("from");
if (/^\.\.\/[\w%.~\/-]*\.html$/.test(from)) {
  const name = from.endsWith("/index.html") ? words.index : words.summary;
  document.body.prepend(make("a", { href: from, className: "back" }, name));
}

function reveal(hash) {
  const target = document.getElementById(hash.slice(1));
  if (!target) return;
  for (const fold of all("details")) {
    const isWholeSection = fold.parentNode === target && fold.matches("h2 + :last-child");
    if (isWholeSection || fold.contains(target)) fold.open = true;
  }
  target.scrollIntoView();
}
reveal(location.hash);
addEventListener("hashchange", () => reveal(location.hash));
for (const link of all("a[href*='#']")) link.addEventListener("click", () => reveal(link.hash));

// On a narrow screen rows are cards, which would paste as one cell a line.
for (const table of all("table")) table.classList.add("cards");
document.addEventListener("copy", () => {
  for (const table of all("table").filter(table => getSelection().containsNode(table, true))) {
    table.classList.remove("cards");
    setTimeout(() => table.classList.add("cards"));
  }
});

function addCopyButton(table) {
  const button = make("button", { className: "copy" }, words.copy);
  button.onclick = () => {
    getSelection().selectAllChildren(table);
    if (document.execCommand("copy")) {
      getSelection().removeAllRanges();
      button.textContent = words.copied;
      setTimeout(() => button.textContent = words.copy, 1500);
    }
  };
  table.caption ??= make("caption", { className: "bare" });
  table.caption.append(button);
}

function numberIn(cell) {
  return parseFloat(cell.textContent.normalize("NFKC").replace(/[,<> ]/g, "").replaceAll("−", "-").replace("×10", "e"));
}

// Up, down, and then as it was. What has no number comes last either way.
function addSorting(table) {
  const body = table.tBodies[0], rows = [...body.rows], headers = all("thead th", table);
  table.classList.add("sortable");
  headers.forEach((header, at) => onPress(header, () => {
    const before = header.getAttribute("aria-sort");
    headers.forEach(other => other.removeAttribute("aria-sort"));
    if (before === "descending") return body.append(...rows);
    header.setAttribute("aria-sort", before ? "descending" : "ascending");
    const sign = before ? -1 : 1;
    const byText = (a, b) => sign * a.textContent.localeCompare(b.textContent, undefined, { numeric: true });
    const byNumber = (a, b) => isNaN(numberIn(a)) - isNaN(numberIn(b)) || sign * (numberIn(a) - numberIn(b));
    const order = header.matches(".n") ? byNumber : byText;
    body.append(...[...rows].sort((a, b) => order(a.cells[at], b.cells[at])));
  }));
}

all("main table").forEach(addCopyButton);
all("table.long-list").forEach(addSorting);

for (const image of all("figure img")) {
  image.classList.add("enlarges");
  onPress(image, () => {
    const dialog = make("dialog", {}, make("button", {}, words.close), make("img", { src: image.src, alt: image.alt }));
    dialog.onclick = () => dialog.close();
    dialog.onclose = () => dialog.remove();
    document.body.append(dialog);
    dialog.showModal();
  });
}

function slider(model, { axis, outcomes, sizes, names }) {
  const input = make("input", { type: "range", max: model.thresholds.length - 1, value: model.start });
  const threshold = make("span"), matrix = make("div", { className: "matrix" }), rates = make("dl");
  input.oninput = () => {
    const at = input.value, recall = model.series.recall[at], specificity = model.series.specificity[at];
    threshold.textContent = input.ariaValueText = model.thresholds[at];
    matrix.replaceChildren(...[specificity, 1 - specificity, 1 - recall, recall].map((share, cell) => {
      const amount = sizes ? Math.round(share * sizes[cell]).toLocaleString("en") : (100 * share).toFixed(2) + "%";
      return make("div", { style: `background: rgb(31 66 102 / ${0.04 + 0.3 * share})` }, outcomes[cell], make("b", {}, amount));
    }));
    rates.replaceChildren(...names.flatMap(([key, name]) =>
      [make("dt", {}, name), make("dd", {}, model.series[key][at]?.toFixed(4) ?? "–")]));
  };
  input.oninput();
  return make("fieldset", {}, make("legend", {}, model.name), make("label", {}, axis, " ", threshold, input), matrix, rates);
}

for (const place of all("[data-sliders]")) {
  const data = JSON.parse(place.dataset.sliders);
  const panels = make("div", {}, ...data.models.map(model => slider(model, data)));
  const note = make("p", { className: "quiet" }, data.note);
  place.replaceWith(make("details", { className: "sliders" }, make("summary", {}, data.title), panels, note));
}
