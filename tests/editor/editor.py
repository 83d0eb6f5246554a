"""An editor for tests: pytest-lsp's client, with the capabilities of a real one. `‸` in a text marks the cursor."""

import asyncio
import itertools
import os
import subprocess
from pathlib import Path

from lsprotocol import types
from pygls.workspace.position_codec import PositionCodec
from pytest_lsp import client_capabilities, make_test_lsp_client

PIG = os.environ.get("PIG", str(Path(__file__).parents[2] / "target/debug/pig"))
CURSOR = "‸"
PATIENCE_SECONDS = 20


class Editor:
    def __init__(self, folder, *options, posing_as="visual-studio-code", encoding=None):
        self.folder = folder
        self.loop = asyncio.new_event_loop()
        self.numbers = itertools.count()
        self.client = make_test_lsp_client()
        self.codec = PositionCodec(encoding or "utf-16")

        capabilities = client_capabilities(posing_as)
        if encoding:
            capabilities.general = types.GeneralClientCapabilities(position_encodings=[encoding])

        self.wait(self.client.start_io(PIG, "lsp", *options))
        start = types.InitializeParams(capabilities=capabilities, root_uri=folder.as_uri())
        self.server = self.wait(self.client.initialize_session(start)).capabilities

    def wait(self, work):
        return self.loop.run_until_complete(asyncio.wait_for(work, PATIENCE_SECONDS))

    def request(self, method, params):
        async def ask():
            return await self.client.protocol.send_request_async(method, params)

        return self.wait(ask())

    def close(self):
        self.wait(self.client.shutdown_session())
        self.wait(self.client.stop())
        self.loop.close()

    def open(self, text, name=None, language="pig"):
        name = name or f"script{next(self.numbers)}.{language}"
        return Document(self, (self.folder / name).as_uri(), language, text)

    def open_sql(self, text):
        return self.open(text, language="sql")

    def pig(self, *arguments):
        return subprocess.run([PIG, *arguments], cwd=self.folder, capture_output=True, text=True, check=True).stdout


class Document:
    def __init__(self, editor, uri, language, marked):
        self.editor = editor
        self.id = types.TextDocumentIdentifier(uri)
        self.version = 1
        self.text = marked.replace(CURSOR, "")
        self.cursor = self.position(max(marked.find(CURSOR), 0))

        item = types.TextDocumentItem(uri, language, self.version, self.text)
        self.await_diagnostics("textDocument/didOpen", types.DidOpenTextDocumentParams(item))

    def await_diagnostics(self, method, params):
        client = self.editor.client

        async def notify():
            client.diagnostics.pop(self.id.uri, None)
            client.protocol.notify(method, params)
            while self.id.uri not in client.diagnostics:
                await client.wait_for_notification("textDocument/publishDiagnostics")

        self.editor.wait(notify())
        self.diagnostics = list(client.diagnostics[self.id.uri])

    def position(self, index):
        lines = self.text[:index].split("\n")
        return types.Position(len(lines) - 1, self.editor.codec.client_num_units(lines[-1]))

    def index(self, position):
        lines = self.text.split("\n")
        line = lines[position.line]
        units = self.editor.codec.client_num_units
        column = next(count for count in range(len(line) + 1) if units(line[:count]) == position.character)
        return sum(len(above) + 1 for above in lines[: position.line]) + column

    def text_at(self, place):
        return self.text[self.index(place.start) : self.index(place.end)]

    def replace(self, old, new):
        start = self.text.index(old)
        place = types.Range(self.position(start), self.position(start + len(old)))
        self.text = self.text.replace(old, new, 1)
        self.version += 1

        version = types.VersionedTextDocumentIdentifier(self.version, self.id.uri)
        change = types.TextDocumentContentChangePartial(place, new)
        self.await_diagnostics("textDocument/didChange", types.DidChangeTextDocumentParams(version, [change]))

    def problems(self):
        """Each one's severity, and the text that it marks."""
        return [(found.severity.name.lower(), self.text_at(found.range)) for found in self.diagnostics]

    def hover(self):
        found = self.editor.request("textDocument/hover", types.HoverParams(self.id, self.cursor))
        return found and "\n".join(found.contents.value.split("\n")[1:-1])

    def completion_items(self):
        items = self.editor.request("textDocument/completion", types.CompletionParams(self.id, self.cursor))
        return sorted(items, key=lambda item: item.sort_text)

    def completions(self, *kinds):
        return [item.label for item in self.completion_items() if not kinds or types.CompletionItemKind(item.kind).name in kinds]

    def definition(self):
        return self.editor.request("textDocument/definition", types.DefinitionParams(self.id, self.cursor))

    def references(self):
        params = types.ReferenceParams(types.ReferenceContext(include_declaration=False), self.id, self.cursor)
        return self.editor.request("textDocument/references", params)

    def edited(self, edits):
        text = self.text
        for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
            text = text[: self.index(edit.range.start)] + edit.new_text + text[self.index(edit.range.end) :]
        return text

    def renamed(self, name):
        edit = self.editor.request("textDocument/rename", types.RenameParams(self.id, self.cursor, name))
        assert list(edit.changes) == [self.id.uri]
        return self.edited(edit.changes[self.id.uri])

    def formatted(self):
        params = types.DocumentFormattingParams(self.id, types.FormattingOptions(tab_size=4, insert_spaces=True))
        return self.edited(self.editor.request("textDocument/formatting", params))

    def colours(self):
        """Each token's text and type."""
        data = self.editor.request("textDocument/semanticTokens/full", types.SemanticTokensParams(self.id)).data
        names = self.editor.server.semantic_tokens_provider.legend.token_types

        found, line, start = [], 0, 0
        for at in range(0, len(data), 5):
            down, along, length, kind, _ = data[at : at + 5]
            line, start = line + down, along if down else start + along
            place = types.Range(types.Position(line, start), types.Position(line, start + length))
            found.append((self.text_at(place), names[kind]))
        return found
