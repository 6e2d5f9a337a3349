"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);

// el makes an element from "tag.class.class". Strings become text nodes, never
// markup, and children that are empty or false are left out.
function el(spec, ...children) {
  const [tag, ...classes] = spec.split(".");
  const node = document.createElement(tag);
  node.className = classes.join(" ");
  for (const child of children.flat(2)) if (child) node.append(child);
  return node;
}

// set gives a node attributes and, for names that start with --, CSS variables.
function set(node, properties) {
  for (const [name, value] of Object.entries(properties)) {
    if (name.startsWith("--")) node.style.setProperty(name, value);
    else node.setAttribute(name, value);
  }
  return node;
}

function button(spec, label, action) {
  const node = set(el(spec, label), { type: "button" });
  node.addEventListener("click", () => action(node));
  return node;
}

byId("theme").addEventListener("click", () => {
  const root = document.documentElement.dataset;
  const dark = root.theme ? root.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
});
