// Get a context, report the answer, and send a thumb later. Node.js 22.18 runs this as it is:
//   ACEGIT_URL=http://127.0.0.1:8700 node agent.ts support "Can I return a gift card?" "Wrong."
// It also reads ACEGIT_TOKEN, OPENAI_BASE_URL, OPENAI_API_KEY and OPENAI_MODEL.

type Episode = { id: string; context: string; commit: string; bullets: string[] };

async function send(method: string, url: string, token: string | undefined, body: object) {
  const reply = await fetch(url, {
    method,
    headers: { Authorization: `Bearer ${token}`, "Content-Type": "application/json" },
    body: JSON.stringify(body),
    signal: AbortSignal.timeout(120_000),
  });
  if (!reply.ok) throw new Error(`${method} ${url}: ${reply.status} ${await reply.text()}`);
  return reply.status === 204 ? undefined : reply.json();
}

const { env } = process;
const acegit = (method: string, path: string, body: object) =>
  send(method, `${env.ACEGIT_URL}/v1${path}`, env.ACEGIT_TOKEN, body);
const [playbook, task, complaint] = process.argv.slice(2);

const episode: Episode = await acegit("POST", `/playbooks/${playbook}/episodes`, { task });
const messages = [
  { role: "system", content: `Answer the customer. Cite the ids you use.\n\n${episode.context}` },
  { role: "user", content: task },
];
const completion = await send("POST", `${env.OPENAI_BASE_URL}/chat/completions`, env.OPENAI_API_KEY, {
  model: env.OPENAI_MODEL,
  messages,
});
await acegit("PUT", `/episodes/${episode.id}/trace`, { messages, output: completion });
console.log(episode.id, completion.choices[0].message.content);

// Keep the id with the answer. Any program can send the feedback, also days later.
if (complaint) {
  await acegit("PUT", `/episodes/${episode.id}/feedback`, { score: 0, feedback: complaint });
}
