// Draws a run: its outcome, then a card for each stage.
import { byId, element } from "./dom.js";

const OUTCOMES = { allow: "Allowed", modify: "Modified", block: "Blocked" };
const FLAGGED = { detect: "flagged", repair: "repaired", wrap: "changed" };

const show = (...nodes) => byId("results").replaceChildren(...nodes);
const time = (ms) => element("span.time", ms < 1000 ? `${ms.toFixed(ms < 10 ? 2 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);
const passageOf = (selector, ...children) => Object.assign(element(`p.text${selector}`, ...children), { dir: "auto" });
const row = (title, ...children) => element("div.row", element("h3", title), element("div", ...children));

export function showNote(text, isError = false) {
  show(Object.assign(element(isError ? "p.note.error" : "p.note", text), { role: isError ? "alert" : "status" }));
}

export function showRun({ action, text, stages }) {
  const total = stages.reduce((sum, { ms }) => sum + ms, 0);
  const heading = element("div.heading", element("h2", OUTCOMES[action]), time(total));
  const outcome = element(`article.card.outcome.${action}`, heading, passageOf("", text));
  show(Object.assign(outcome, { role: "status" }), element("ol.stages", stages.map(stageCard)));
}

function stageCard({ name, action, ms, note, runs, diff, passages, findings, more_findings, rules }) {
  const badge = action && element(`span.badge.${action}`, action);
  const card = element(`li.card.${action ?? "plain"}`, element("div.heading", element("h2", name), badge, note && element("small", note), time(ms)));
  card.dataset.stage = name;
  if (!action) return card;
  const parts = [
    runs && row("Text", passageOf(".marked", runs.map(markedRun))),
    diff && row("Changes", passageOf(".diff", diff.flatMap(change))),
    passages && row("Passages", passages.map(passageView), !passages.length && element("small", "None was kept.")),
    findings.length && row("Findings", findings.map(findingView), more_findings && element("small", `and ${more_findings} more`)),
    row("Rules", rules.map(ruleView), !rules.length && element("small", "This stage has none.")),
  ];
  card.append(...parts.filter(Boolean));
  return card;
}

function markedRun({ text, labels }) {
  if (!labels.length) return text;
  const mark = element("mark", text);
  mark.dataset.labels = labels.join(", ");
  return mark;
}

function change(part) {
  return [part.same, part.old && element("del", part.old), part.new && element("ins", part.new)];
}

function passageView({ id, title, text, score }) {
  return element("div.passage", element("div.heading", element("b", title || id), element("span.time", score.toFixed(2))), passageOf("", text));
}

function findingView({ rule, label, reason, evidence }) {
  return element("div.finding", element("b", rule), ` ${reason || label}`, evidence && element("q", evidence));
}

function ruleView({ id, kind, plugin, action, mode, status, ms, error, reason, scores }) {
  const does = [plugin, action, mode !== "enforce" && mode].filter(Boolean).join(" · ");
  const state = element(`span.status.${status}`, status === "flagged" ? (FLAGGED[kind] ?? status) : status);
  const heading = element("div.heading", element("b", id), element("small", does), state, time(ms));
  const meters = scores.length && element("div.meters", scores.map((score) => meter(score, kind)));
  return element("div.rule", heading, (error || reason) && element(error ? "small.error" : "small", error || reason), meters);
}

function meter({ label, score, threshold }, kind) {
  const isOver = threshold !== null && score >= threshold;
  const bar = element(`span.bar.${isOver ? (kind === "detect" ? "over" : "kept") : "under"}`, threshold !== null && element("i"));
  bar.style.setProperty("--score", score);
  bar.style.setProperty("--threshold", threshold);
  return element("div.meter", element("span", label), bar, element("span.figures", comparison(score, threshold)));
}

/** With as many digits as it takes to tell the two apart. */
function comparison(score, threshold) {
  if (threshold === null) return `${score.toFixed(2)}, off`;
  const digits = [2, 3, 4, 6].find((count) => score.toFixed(count) !== threshold.toFixed(count)) ?? 2;
  return `${score.toFixed(digits)} ${score >= threshold ? "≥" : "<"} ${threshold.toFixed(digits)}`;
}
