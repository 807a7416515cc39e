// Starts the server named in the arguments with the TypeScript SDK's client, and makes the calls on stdin:
//   [{name, arguments, answer?, slow?}]
// If any has an answer, the client can be asked, and gives that elicitation result during that call.
// In a slow call the answer takes longer than the client waits for a silent server. It prints:
//   {tools, calls: [{result, questions}]}
import { json } from "node:stream/consumers";
import { setTimeout } from "node:timers/promises";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";
import { AjvJsonSchemaValidator } from "@modelcontextprotocol/sdk/validation/ajv";

const [command, ...args] = process.argv.slice(2);
const planned = await json(process.stdin);
const canAsk = planned.some((call) => call.answer);
const client = new Client({ name: "typescript", version: "1" }, { capabilities: canAsk ? { elicitation: {} } : {} });
client.onerror = (error) => {
  console.error(error);
  process.exitCode = 1;
};

const patience = 5000;
let answer, slow, questions;
if (canAsk) {
  client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
    questions.push(params.message);
    if (slow) await setTimeout(1.5 * patience);
    return answer;
  });
}

await client.connect(new StdioClientTransport({ command, args, env: process.env }));
try {
  const { tools } = await client.listTools();
  const validators = new AjvJsonSchemaValidator();
  const checks = new Map(tools.map((tool) => [tool.name, validators.getValidator(tool.inputSchema)]));
  const calls = [];
  for (const call of planned) {
    const { valid, errorMessage } = checks.get(call.name)(call.arguments);
    if (!valid) throw new Error(`the schema of ${call.name} rejects its arguments: ${errorMessage}`);
    ({ answer, slow } = call);
    questions = [];
    const options = slow ? { timeout: patience, resetTimeoutOnProgress: true, onprogress() {} } : {};
    const result = await client.callTool({ name: call.name, arguments: call.arguments }, undefined, options);
    calls.push({ result, questions });
  }
  console.log(JSON.stringify({ tools, calls }));
} finally {
  await client.close();
}
