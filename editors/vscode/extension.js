// Connects VS Code to `pig lsp`, which does all the work.

const { workspace } = require("vscode");
const { LanguageClient } = require("vscode-languageclient/node");

let client;

exports.activate = () => {
  const settings = workspace.getConfiguration("pig");
  const server = { command: settings.get("path"), args: ["lsp", ...settings.get("arguments")] };

  client = new LanguageClient("pig", "Pig", server, { documentSelector: ["pig", "hiveql"] });
  return client.start();
};

exports.deactivate = () => client?.stop();
