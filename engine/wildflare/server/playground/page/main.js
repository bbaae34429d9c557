// Connects the form and the editor to the server. The key and the trial live only in this page.
import { button, byId, element } from "./dom.js";
import { onPolicyEdit, policyText, setPolicy, showProblems } from "./editor.js";
import { showNote, showRun } from "./results.js";

const PAUSE_MS = 300;
const WELCOME = "Type a question or a draft, or pick an example, to see what each stage does with it.";

let served, latest, pause;

const isTrial = () => policyText() !== served.text;

/** The reply's body. A call gives way to a newer one, and gives nothing once it has shown an error. */
async function ask(path, body) {
  clearTimeout(pause);
  latest?.abort();
  const { signal } = (latest = new AbortController());
  const key = byId("key").value.trim();
  const headers = { "content-type": "application/json", ...(key && { authorization: `Bearer ${key}` }) };
  byId("results").ariaBusy = true;
  try {
    const response = await fetch(`playground/${path}`, { method: body ? "POST" : "GET", headers, body: JSON.stringify(body), signal });
    const reply = await response.json();
    byId("sign-in").hidden = response.status !== 401;
    if (body && !reply.error) showProblems(reply.problems ?? []);
    if (response.ok) return reply;
    if (response.status === 401) showNote(key ? "That key is not one of this server's." : "Enter one of this server's API keys above.", !!key);
    else showNote(reply.error?.message ?? "The trial policy has mistakes, which are listed under it.", true);
  } catch (error) {
    if (!signal.aborted) showNote(`The server could not be asked: ${error.message}`, true);
  } finally {
    if (!signal.aborted) byId("results").ariaBusy = false;
  }
}

async function run() {
  if (!served) return;
  const [question, draft, evidence] = ["question", "draft", "context"].map((id) => byId(id).value.toWellFormed());
  if (!question && !draft) return validate(WELCOME);
  const context = evidence.split("\n").filter((line) => line.trim());
  const reply = await ask("run", { question, draft, context, ...trial() });
  if (reply) showRun(reply);
}

async function validate(note) {
  if (await ask("validate", trial())) showNote(note);
}

const trial = () => (isTrial() ? { policy: policyText().toWellFormed() } : {});

function afterPause(work) {
  clearTimeout(pause);
  pause = setTimeout(work, PAUSE_MS);
}

function policyChanged() {
  if (!served) return;
  byId("reset").disabled = !isTrial();
  const className = isTrial() ? "badge modify" : "badge";
  const textContent = `${isTrial() ? "trial of" : "serving"} ${served.name}`;
  Object.assign(byId("in-use"), { className, textContent, hidden: false });
  afterPause(served.calls_out ? () => validate("The policy is valid. Press Run to try it.") : run);
}

function fillIn({ question, draft, context }) {
  byId("question").value = question ?? "";
  byId("draft").value = draft ?? "";
  byId("context").value = (context ?? []).map((passage) => passage.trim().replaceAll("\n", " ")).join("\n");
  byId("evidence").open = !!context?.length;
  run();
}

async function load() {
  const reply = await ask("policy");
  if (!reply) return;
  setPolicy(reply.text);
  served = { ...reply, text: policyText() };
  const examples = served.examples.map((example) => button(example.name, () => fillIn(example)));
  byId("examples").replaceChildren(element("small", "Try"), ...examples);
  byId("hint").textContent = served.calls_out ? "or Ctrl+Enter" : "or just type";
  showNote(WELCOME);
  policyChanged();
}

for (const [id, work] of [["attempt", run], ["sign-in", load]]) {
  byId(id).addEventListener("submit", (event) => {
    event.preventDefault();
    work();
  });
}
addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  run();
});
byId("attempt").addEventListener("input", () => served && !served.calls_out && afterPause(run));
byId("reset").addEventListener("click", load);
onPolicyEdit(policyChanged);
load();
