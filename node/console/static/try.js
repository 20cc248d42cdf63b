// Files go up one at a time, and the page then leads to their study.

import { request } from "./console.js";

const drop = document.getElementById("drop");
const list = document.getElementById("uploads");

async function upload(files) {
  const batch = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const studies = new Set();
  let isClean = true;
  for (const file of files) {
    const [name, outcome] = [file.name, "sending…"].map((textContent) => Object.assign(document.createElement("span"), { textContent }));
    list.appendChild(document.createElement("li")).append(name, outcome);
    try {
      const answer = await (await request(`/api/uploads?batch=${batch}`, { method: "POST", body: file })).json();
      const textContent = answer.label + (answer.set_aside && `, set aside: ${answer.set_aside}`);
      outcome.replaceChildren(Object.assign(document.createElement("a"), { href: `/studies/${answer.study}`, textContent }));
      studies.add(answer.study);
      isClean &&= !answer.set_aside;
    } catch (error) {
      Object.assign(outcome, { textContent: error.message, className: "bad" });
      isClean = false;
    }
  }
  if (isClean && studies.size === 1) location.assign(`/studies/${[...studies][0]}`);
}

async function* filesIn(entries) {
  for (const entry of entries) {
    if (entry.isFile) yield await new Promise((resolve, reject) => entry.file(resolve, reject));
    const reader = entry.createReader?.();
    for (let more; reader && (more = await new Promise((resolve) => reader.readEntries(resolve))).length; ) {
      yield* filesIn(more.filter((each) => !each.name.startsWith(".")));
    }
  }
}

drop.addEventListener("change", ({ target }) => upload([...target.files]));
addEventListener("dragover", (event) => (event.preventDefault(), drop.classList.add("over")));
addEventListener("dragleave", () => drop.classList.remove("over"));
addEventListener("drop", async (event) => {
  event.preventDefault();
  drop.classList.remove("over");
  const entries = [...event.dataTransfer.items].map((item) => item.webkitGetAsEntry());
  upload(entries.every(Boolean) ? await Array.fromAsync(filesIn(entries)) : [...event.dataTransfer.files]);
});
