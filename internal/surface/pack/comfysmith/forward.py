"""Passes requests on to the program, streaming both ways. The program decides who may ask what."""

from __future__ import annotations

import asyncio
from typing import Any

import aiohttp
from aiohttp import web
from yarl import URL

from .program import Program, Unavailable

HOP_BY_HOP = ("connection", "keep-alive", "proxy-authorization", "te", "trailer", "transfer-encoding", "upgrade", "expect")


def end_to_end(headers: Any) -> list[tuple[str, str]]:
    return [(name, value) for name, value in headers.items() if name.lower() not in HOP_BY_HOP]


def refusal(failure: Unavailable) -> Any:
    return web.json_response({"error": failure.fault}, status=503)


async def departure(request: Any) -> None:
    """Returns once the browser has gone. aiohttp itself notices only at the next write."""
    while request.transport is not None and not request.transport.is_closing():
        await asyncio.sleep(0.5)


class Forwarder:
    def __init__(self, program: Program) -> None:
        self.program = program

    async def forward(self, request: Any, path: str) -> Any:
        if not self.program.running() and (failure := await asyncio.to_thread(self.program.start)):
            return refusal(failure)
        response = web.StreamResponse()
        tasks = [asyncio.ensure_future(work) for work in (self.exchange(request, path, response), departure(request))]
        try:
            done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            done.pop().result()
        except (aiohttp.ClientError, OSError) as error:
            if not response.prepared:
                return refusal(Unavailable("BINARY_FAILED", f"the program did not answer: {error}", "try again"))
            if request.transport is not None:
                request.transport.close()  # so that a reply that was cut off does not look whole
        finally:
            for task in tasks:
                task.cancel()
        return response

    async def exchange(self, request: Any, path: str, response: Any) -> None:
        query = request.rel_url.raw_query_string
        session = aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(), auto_decompress=False)
        async with (
            session,
            session.request(
                request.method,
                URL(self.program.url + path + (query and "?" + query), encoded=True),
                headers=[*end_to_end(request.headers), ("X-Forwarded-For", request.remote or "unknown")],
                skip_auto_headers=("Accept", "Accept-Encoding", "Content-Type", "User-Agent"),
                data=request.content if request.body_exists else None,
                allow_redirects=False,
            ) as reply,
        ):
            response.set_status(reply.status)
            response.headers.extend(end_to_end(reply.headers))
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
