// Charts as SVG and PNG, the summary as Markdown, and the whole page on paper.
(() => {
  "use strict";
  const SVG = "http://www.w3.org/2000/svg";
  const MARGIN = 18;
  const PAINT = ["fill", "fill-opacity", "stroke", "stroke-width", "stroke-opacity", "stroke-dasharray", "stroke-linejoin"];
  const TYPE = ["font-size", "font-weight", "text-anchor", "paint-order"];

  function save(name, blob) {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(blob);
    link.download = name;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 60000);
  }

  function shape(tag, attributes, text = "") {
    const made = document.createElementNS(SVG, tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    made.textContent = text;
    return made;
  }

  // The chart with its caption, and with the style sheet worked into its attributes.
  function standalone(figure) {
    const chart = figure.querySelector("svg");
    const copy = chart.cloneNode(true);
    const copies = copy.querySelectorAll("*");
    chart.querySelectorAll("*").forEach((node, n) => {
      const style = getComputedStyle(node);
      const names = node.tagName === "text" ? [...PAINT, ...TYPE] : ["g", "title"].includes(node.tagName) ? [] : PAINT;
      for (const name of names) copies[n].setAttribute(name, style.getPropertyValue(name));
      for (const name of ["class", "data-c", "tabindex", "role"]) copies[n].removeAttribute(name);
      if (node.classList.contains("hit")) copies[n].remove();
    });
    const lines = [];
    let y = 0;
    for (const [selector, size, weight] of [["h3", 14, 700], ["figcaption p", 11, 400]]) {
      const source = figure.querySelector(selector);
      const most = Math.floor(chart.viewBox.baseVal.width / (size * 0.56));
      const text = source.textContent.replace(/[\x00-\x1f\ufffe\uffff]/g, " ");
      for (const line of text.match(new RegExp(`\\S.{0,${most}}(?=\\s|$)|\\S.{0,${most}}`, "gu")) ?? []) {
        y += size * 1.35;
        lines.push(shape("text", { y, fill: getComputedStyle(source).color, "font-size": size, "font-weight": weight }, line));
      }
    }
    const width = chart.viewBox.baseVal.width + 2 * MARGIN;
    const height = Math.ceil(chart.viewBox.baseVal.height + y + 12 + 2 * MARGIN);
    const font = getComputedStyle(chart).fontFamily;
    const root = shape("svg", { viewBox: `${-MARGIN} ${-MARGIN} ${width} ${height}`, width, height, "font-family": font });
    const body = shape("g", { transform: `translate(0 ${y + 12})` });
    body.append(...copy.childNodes);
    const paper = getComputedStyle(figure).backgroundColor;
    root.append(shape("rect", { x: -MARGIN, y: -MARGIN, width, height, fill: paper }), ...lines, body);
    return { text: new XMLSerializer().serializeToString(root), width, height };
  }

  async function picture({ text, width, height }) {
    const image = new Image();
    image.src = `data:image/svg+xml;charset=utf-8,${encodeURIComponent(text)}`;
    await image.decode();
    const canvas = Object.assign(document.createElement("canvas"), { width: width * 3, height: height * 3 });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    return new Promise((resolve) => canvas.toBlob(resolve, "image/png"));
  }

  document.addEventListener("click", async (event) => {
    const format = event.target.dataset?.save;
    if (!format) return;
    const figure = event.target.closest("figure");
    const name = figure.dataset.name;
    const chart = standalone(figure);
    save(`${name}.${format}`, format === "svg" ? new Blob([chart.text], { type: "image/svg+xml" }) : await picture(chart));
  });

  document.getElementById("save-markdown").addEventListener("click", () => {
    const text = JSON.parse(document.getElementById("markdown").textContent);
    save("summary.md", new Blob([text], { type: "text/markdown" }));
  });

  let folded = [];
  addEventListener("beforeprint", () => {
    folded = [...document.querySelectorAll("main details:not([open])")];
    for (const details of folded) details.open = true;
  });
  addEventListener("afterprint", () => {
    for (const details of folded) details.open = false;
  });
})();
