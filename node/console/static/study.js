// The page of one study: its tools, a finding's panel, and the reader's say.

import { fragments, request, send, toast } from "./console.js";
import { Viewer, follow } from "./viewer.js";

const SVG = "http://www.w3.org/2000/svg";
const main = document.querySelector("main");
const tools = main.querySelector(".tools");
const viewer = new Viewer(main.querySelector(".hanging"));
const byId = (id) => document.getElementById(id);
const all = (selector) => main.querySelectorAll(selector);
const resultUrl = main.dataset.result;

let reading = { opinions: [] };
let selected = null;
let coverage = null;

function applyTools() {
  const chosen = new FormData(tools);
  viewer.tool = chosen.get("tool");
  for (const each of all("[data-kind]")) {
    const isShown = chosen.getAll("kind").includes(each.dataset.kind) && Number(each.dataset.point ?? 0) <= chosen.get("point");
    each.toggleAttribute("hidden", !isShown);
  }
  const unshown = all(".findings li[hidden]").length;
  if (byId("unshown")) byId("unshown").textContent = unshown ? `${unshown} more with other settings of the toolbar.` : "";
}

function showViews() {
  viewer.show((new FormData(tools).get("views") ?? "").split(" ").map(Number));
}

async function select(finding) {
  const opened = finding === selected ? byId("finding").querySelector("details[open]")?.dataset.name : null;
  selected = finding;
  for (const mark of all(".mark")) mark.classList.toggle("selected", mark.dataset.finding === finding);
  if (finding) {
    const page = await fragments(`${resultUrl}/${finding}${coverage ? `?coverage=${coverage}` : ""}`);
    if (selected !== finding) return;
    if (opened) page.querySelectorAll("details").forEach((each) => (each.open = each.dataset.name === opened));
    page.getElementById("finding").dataset.shown = finding;
    byId("finding").replaceWith(page.getElementById("finding"));
    if (!opened) main.querySelector("aside").scrollTo(0, 0);
  }
  byId("finding").hidden = !finding;
  byId("whole").hidden = Boolean(finding);
  showVerdicts();
}

/** While another finding loads, this is not the selected one. */
const inPanel = () => byId("finding").dataset.shown;

function verdictOn(finding) {
  const key = main.querySelector(`button[data-finding="${finding}"]`)?.dataset.key;
  return reading.opinions.find((each) => `${each.sop_uid} ${each.finding}` === key)?.say;
}

function showVerdicts() {
  for (const button of all("button[data-finding]")) {
    button.querySelector(".said").textContent = verdictOn(button.dataset.finding) ?? "";
  }
  for (const button of all("[data-say]")) button.ariaPressed = verdictOn(inPanel()) === button.dataset.say;
}

function made(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function setBox(rectangle, [x0, y0, x1, y1]) {
  const sides = { x: Math.min(x0, x1), y: Math.min(y0, y1), width: Math.abs(x1 - x0), height: Math.abs(y1 - y0) };
  for (const [name, value] of Object.entries(sides)) rectangle.setAttribute(name, value);
}

function newBox(pane) {
  return pane.querySelector(".own").appendChild(document.createElementNS(SVG, "rect"));
}

function showReading() {
  for (const each of all(".pane .own, #missed-list")) each.replaceChildren();
  for (const opinion of reading.opinions.filter((each) => each.say === "missed")) {
    const pane = [...all(".pane")].find((each) => each.dataset.uid === opinion.sop_uid);
    const remove = made("button", { className: "plain", onclick: () => say(`opinions/${opinion.id}`, {}, "DELETE") }, "Remove");
    const words = `${pane?.dataset.label ?? ""} missed ${opinion.kind}`;
    byId("missed-list").append(made("li", {}, made("div", { className: "own" }, words, remove)));
    if (pane) setBox(newBox(pane), opinion.box);
  }
  for (const each of all("#density input")) each.checked = each.value === reading.density;
  byId("own-asymmetry").replaceChildren(...reading.asymmetry.map((line) => made("p", {}, line)));
  byId("finished").checked = reading.is_finished;
  showVerdicts();
}

/** What is shown is always what the node has, also after a refusal. */
async function say(path, content, method) {
  try {
    reading = await send(`/api${resultUrl}/${path}`, content, method);
  } finally {
    showReading();
  }
}

function setMarking(isOn) {
  byId("missed").ariaPressed = isOn;
  main.classList.toggle("marking", isOn);
  viewer.onDraw = isOn ? drawMissed : null;
  if (isOn) toast("Drag a box around it.");
}

function drawMissed(pane, start) {
  const [first, rectangle] = [pane.inSource(start), newBox(pane.element)];
  const boxTo = (pointer) => [first.x, first.y, pane.inSource(pointer).x, pane.inSource(pointer).y];
  follow(
    (pointer) => setBox(rectangle, boxTo(pointer)),
    (pointer) => {
      setMarking(false);
      say(`images/${pane.element.dataset.image}/missed`, { kind: byId("missed-kind").value, box: boxTo(pointer) });
    },
  );
}

main.addEventListener("click", ({ target }) => {
  const { finding, say: verdict } = target.closest("[data-finding], [data-say]")?.dataset ?? {};
  if (finding) select(finding);
  if (verdict) say(`${inPanel()}/say`, { say: verdictOn(inPanel()) === verdict ? null : verdict });
  if (target.id === "close") select(null);
  if (target.id === "fit") viewer.reset();
  if (target.id === "full") viewer.pixelForPixel();
  if (target.id === "missed") setMarking(!viewer.onDraw);
});
main.addEventListener("change", ({ target }) => {
  if (target.form === tools) target.name === "views" ? showViews() : applyTools();
  if (target.id === "finished") say("finish", { is_finished: target.checked });
  if (target.id === "coverage") {
    coverage = target.value;
    select(selected);
  }
  if (target.name === "density") {
    byId("own-asymmetry").replaceChildren(made("small", {}, "Comparing the sides again…"));
    say("density", { density: target.value });
  }
});
addEventListener("keydown", ({ key }) => key === "Escape" && (viewer.onDraw ? setMarking(false) : select(null)));

showViews();
applyTools();
if ("judging" in main.dataset) {
  reading = await (await request(`/api${resultUrl}/reading`)).json();
  showReading();
}
