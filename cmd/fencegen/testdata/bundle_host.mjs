// Prints how a host would start an unpacked bundle, or null if it would not.
// The arguments are the folder of the official library, the bundle's folder, and the user's settings as JSON.
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join, sep } from "node:path";
import { pathToFileURL } from "node:url";

const [library, folder, settings] = process.argv.slice(2);
const { getMcpConfigForManifest } = await import(pathToFileURL(join(library, "dist", "index.js")));
const config = await getMcpConfigForManifest({
  manifest: JSON.parse(readFileSync(join(folder, "manifest.json"), "utf8")),
  extensionPath: folder,
  systemDirs: { HOME: homedir() },
  userConfig: JSON.parse(settings),
  pathSeparator: sep,
});
console.log(JSON.stringify(config ?? null));
