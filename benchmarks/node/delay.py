"""A loopback proxy that adds time to each round trip: `delay.py PORT TARGET_PORT MILLISECONDS`."""

import asyncio
import sys

import uvloop


async def carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter, seconds: float) -> None:
    try:
        while data := await reader.read(1 << 16):
            if seconds:
                await asyncio.sleep(seconds)
            writer.write(data)
    finally:
        writer.close()


async def serve(port: int, target: int, milliseconds: int) -> None:
    async def connect(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        answers, requests = await asyncio.open_connection("127.0.0.1", target)
        both = carry(reader, requests, milliseconds / 1000), carry(answers, writer, 0)
        await asyncio.gather(*both, return_exceptions=True)

    server = await asyncio.start_server(connect, "127.0.0.1", port)
    await server.serve_forever()


if __name__ == "__main__":
    uvloop.run(serve(*map(int, sys.argv[1:])))
