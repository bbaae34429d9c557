// The policy's editor: a clear textarea over a numbered, coloured copy of its text.
import { button, byId, element } from "./dom.js";

const input = byId("policy");
const LINE = /^(\s*(?:- )?)([\w.-]+(?=:(?: |$)))?(.*?)((?:^|\s)#.*)?$/s;
const LONGEST_COLOURED = 1000;

export const policyText = () => input.value;

export function setPolicy(text) {
  input.value = text;
  showProblems([]);
}

export function onPolicyEdit(listener) {
  input.addEventListener("input", () => {
    drawLines([]);
    listener();
  });
}

/** A problem with a `file` lies in a policy that this one extends. */
export function showProblems(problems) {
  drawLines(problems.filter(({ file }) => !file).map(({ line }) => line));
  input.ariaInvalid = problems.length > 0;
  const items = problems.map(({ file, line, column, message }) =>
    element("li", file ? element("b", `${file}:${line}`) : button(`Line ${line}`, () => goTo(line, column)), message),
  );
  byId("problems").replaceChildren(...items);
}

function drawLines(faulty) {
  const lines = input.value.split("\n").map((text, index) => {
    const parts = text.length > LONGEST_COLOURED ? ["", text] : text.match(LINE);
    const [, indent, key, rest, comment] = parts;
    const tag = faulty.includes(index + 1) ? "div.faulty" : "div";
    return element(tag, indent, key && element("span.key", key), rest, comment && element("span.comment", comment));
  });
  byId("lines").replaceChildren(element("div", lines));
}

function goTo(line, column) {
  const lines = input.value.split("\n");
  const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
  const at = start + [...(lines[line - 1] ?? "")].slice(0, column - 1).join("").length;
  input.focus({ preventScroll: true });
  input.setSelectionRange(at, at);
  byId("lines").firstChild.children[line - 1]?.scrollIntoView({ block: "nearest" });
}

// A new line keeps the indentation. `execCommand` is the one way to insert text that can be undone.
input.addEventListener("beforeinput", (event) => {
  if (event.inputType !== "insertLineBreak") return;
  const line = input.value.slice(0, input.selectionStart).split("\n").at(-1);
  const [indent] = line.match(/^ *(?:- )?/);
  event.preventDefault();
  document.execCommand("insertText", false, `\n${" ".repeat(indent.length)}`);
});
