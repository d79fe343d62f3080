"use strict";

const byId = (id) => document.getElementById(id);
const all = (selector) => document.querySelectorAll(selector);

function setUpTheme() {
  byId("theme").addEventListener("click", () => {
    const root = document.documentElement;
    const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    root.dataset.theme = dark ? "light" : "dark";
  });
}

function setUpSorting(header) {
  header.addEventListener("click", () => {
    const body = header.closest("table").tBodies[0];
    const direction = header.ariaSort === "ascending" ? -1 : 1;
    for (const other of header.parentElement.cells) other.ariaSort = null;
    header.ariaSort = direction > 0 ? "ascending" : "descending";

    const number = (cell) => Number(cell.dataset.number ?? -Number.MAX_VALUE);
    const compare = header.classList.contains("number")
      ? (a, b) => number(a) - number(b)
      : (a, b) => a.textContent.localeCompare(b.textContent, "en", { numeric: true });
    body.append(...[...body.rows].sort((a, b) => direction * compare(a.cells[header.cellIndex], b.cells[header.cellIndex])));
  });
}

function showTip(mark, x) {
  const tip = byId("tip");
  const [title, ...details] = mark.ariaLabel.split("\n");
  tip.firstChild.textContent = title;
  tip.lastChild.textContent = details.join("\n");
  tip.hidden = false;
  tip.style.left = "0";
  const box = mark.getBoundingClientRect();
  const below = box.bottom + 8 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(x ?? box.left, document.documentElement.clientWidth - tip.offsetWidth - 8))}px`;
  tip.style.top = `${Math.max(4, below ? box.bottom + 8 : box.top - 8 - tip.offsetHeight)}px`;
}

function hideTip() {
  byId("tip").hidden = true;
}

// The label of a tick, with every unit that is not zero.
function offsetLabel(seconds) {
  let millis = Math.round(Math.abs(seconds) * 1000);
  let label = "";
  for (const [unit, size] of [["d", 864e5], ["h", 36e5], ["m", 6e4]]) {
    if (millis >= size) label += Math.floor(millis / size) + unit;
    millis %= size;
  }
  return label + (millis || !label ? `${millis / 1000}s` : "");
}

function roundStep(atLeast) {
  const steps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
  return steps.find((step) => step >= atLeast) ?? Math.ceil(atLeast / 86400) * 86400;
}

function setUpTimeline(timeline) {
  const first = Number(timeline.dataset.from);
  const last = Number(timeline.dataset.to);
  const narrowest = 0.1;
  let start = first;
  let end = last;
  let band = null;

  const percent = (time) => Math.min(100, Math.max(0, ((time - start) / (end - start)) * 100));
  const timeAt = (x) => {
    const box = byId("grid").getBoundingClientRect();
    return start + Math.min(1, Math.max(0, (x - box.left) / box.width)) * (end - start);
  };

  function draw() {
    timeline.style.setProperty("--start", start);
    timeline.style.setProperty("--end", end);
    byId("scale").replaceChildren();
    byId("ticks").replaceChildren();
    const step = roundStep((end - start) / Math.max(2, byId("grid").clientWidth / 80));
    for (let i = Math.ceil(start / step); i * step <= end; i++) {
      const tick = document.createElement("span");
      tick.style.left = `${percent(i * step)}%`;
      byId("ticks").append(tick.cloneNode());
      tick.textContent = offsetLabel(i * step);
      byId("scale").append(tick);
    }
    byId("band").hidden = !band || band[1] < start || band[0] > end;
    if (band) {
      byId("band").style.left = `${percent(band[0])}%`;
      byId("band").style.width = `${percent(band[1]) - percent(band[0])}%`;
    }
  }

  function show(from, to) {
    const span = Math.min(Math.max(to - from, narrowest), last - first);
    start = Math.min(Math.max(from, first), last - span);
    end = start + span;
    hideTip();
    draw();
  }
  const zoom = (factor, around = (start + end) / 2) => show(around - (around - start) * factor, around + (end - around) * factor);
  const move = (share) => show(start + share * (end - start), end + share * (end - start));

  byId("zoom-in").addEventListener("click", () => zoom(0.5));
  byId("zoom-out").addEventListener("click", () => zoom(2));
  byId("earlier").addEventListener("click", () => move(-0.4));
  byId("later").addEventListener("click", () => move(0.4));
  byId("zoom-reset").addEventListener("click", () => {
    band = null;
    show(first, last);
  });
  addEventListener("resize", draw);

  const rows = byId("rows");
  // A plain wheel must go on scrolling the page. A pinch arrives as a wheel with Ctrl.
  rows.addEventListener("wheel", (event) => {
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    zoom(Math.exp(event.deltaY / 300), timeAt(event.clientX));
  }, { passive: false });

  rows.addEventListener("pointerdown", (down) => {
    if (down.button !== 0 || !down.target.closest(".track")) return;
    const drag = new AbortController();
    const select = (event) => {
      const far = event.type !== "pointercancel" && Math.abs(event.clientX - down.clientX) > 4;
      band = far ? [timeAt(down.clientX), timeAt(event.clientX)].sort((a, b) => a - b) : null;
      if (event.type !== "pointermove") {
        drag.abort();
        if (band) show(...band);
        band = null;
      }
      draw();
    };
    for (const type of ["pointermove", "pointerup", "pointercancel"]) addEventListener(type, select, { signal: drag.signal });
  });

  for (const mark of all(".mark[tabindex]")) {
    mark.addEventListener("pointerenter", (event) => showTip(mark, event.clientX));
    mark.addEventListener("pointerleave", hideTip);
    mark.addEventListener("blur", hideTip);
    mark.addEventListener("focus", () => {
      const [from, to] = ["--from", "--to"].map((name) => Number(mark.style.getPropertyValue(name)));
      if (to < start || from > end) move((from - (start + end) / 2) / (end - start));
      showTip(mark);
    });
  }
  addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
  addEventListener("scroll", () => (document.activeElement.matches(".mark") ? showTip(document.activeElement) : hideTip()));

  for (const button of all(".locate")) {
    button.addEventListener("click", () => {
      band = [Number(button.dataset.from), Number(button.dataset.to)];
      const margin = Math.max(15, (band[1] - band[0]) / 4);
      show(band[0] - margin, band[1] + margin);
      const own = [...all(".mark[tabindex]")].findLast((mark) => Number(mark.style.getPropertyValue("--from")) === band[0]);
      (own ?? timeline).scrollIntoView({ block: own ? "center" : "start" });
      own?.focus({ preventScroll: true });
    });
  }
  draw();
}

setUpTheme();
all("th").forEach(setUpSorting);
if (byId("timeline")) setUpTimeline(byId("timeline"));
