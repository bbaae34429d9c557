export const byId = (id) => document.getElementById(id);

/** `element("p.note", "text", child)`. A string is only ever text, and a falsy child is left out. */
export function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

export function button(text, onClick) {
  return Object.assign(element("button", text), { type: "button", onclick: onClick });
}
