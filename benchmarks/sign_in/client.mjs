// The official TypeScript client. For each line that names tools, it calls them all at once and prints a line.
import { createInterface } from "node:readline";
import { Client, StreamableHTTPClientTransport, UnauthorizedError } from "@modelcontextprotocol/client";

const { url, metadata, document } = JSON.parse(process.argv[2]);
const lines = createInterface({ input: process.stdin })[Symbol.asyncIterator]();
const say = (value) => console.log(JSON.stringify(value));
const kept = {};
const provider = {
  redirectUrl: metadata.redirect_uris[0],
  clientMetadata: metadata,
  clientMetadataUrl: document ?? undefined,
  state: () => crypto.randomUUID(),
  clientInformation: () => kept.client,
  saveClientInformation: (client) => void (kept.client = client),
  tokens: () => kept.tokens,
  saveTokens: (tokens) => void (kept.tokens = tokens),
  codeVerifier: () => kept.verifier,
  saveCodeVerifier: (verifier) => void (kept.verifier = verifier),
  discoveryState: () => kept.discovery,
  saveDiscoveryState: (discovery) => void (kept.discovery = discovery),
  invalidateCredentials: (what) => void delete kept[what],
  redirectToAuthorization: (page) => void (kept.page = page),
};
const transport = () => new StreamableHTTPClientTransport(new URL(url), { authProvider: provider });
const unlessUnauthorized = (error) => {
  if (!(error instanceof UnauthorizedError)) throw error;
  say({ page: kept.page });
};
const unlessUnknown = (error) => {
  if (error.code !== -32602) throw error;
};

const first = transport();
await new Client({ name: "first", version: "1" }).connect(first).catch(unlessUnauthorized);
await first.finishAuth(new URL((await lines.next()).value).searchParams);
const client = new Client({ name: "second", version: "1" });
await client.connect(transport());
for await (const line of lines) {
  const calls = JSON.parse(line).map((name) => client.callTool({ name, arguments: { id: "1" } }).catch(unlessUnknown));
  await Promise.all(calls).then(
    (results) => say({ answers: results.map((each) => each?.structuredContent ?? null), token: kept.tokens.access_token }),
    unlessUnauthorized,
  );
}
await client.close();
