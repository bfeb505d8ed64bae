"""An upstream API that costs next to nothing. A path that ends in `-N` is answered after N milliseconds."""

import asyncio
import json
import re
import sys

import httptools
import uvloop


class Echo(asyncio.Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport
        self._parser = httptools.HttpRequestParser(self)

    def data_received(self, data: bytes) -> None:
        self._parser.feed_data(data)

    def on_url(self, url: bytes) -> None:
        self._path = url.decode()

    def on_message_complete(self) -> None:
        body = json.dumps({"path": self._path}).encode()
        head = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        delay = re.search(r"-(\d+)$", self._path)
        loop = asyncio.get_running_loop()
        loop.call_later(int(delay[1]) / 1000 if delay else 0, self._transport.write, head.encode() + body)


async def serve(port: int) -> None:
    server = await asyncio.get_running_loop().create_server(Echo, "127.0.0.1", port, backlog=1024)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(int(sys.argv[1])))
