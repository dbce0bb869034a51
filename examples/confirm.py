"""Press a button from async code, and ask on the terminal if that is a sensitive step.

python examples/confirm.py policy/shopping.toml https://shop.example/basket "Pay now"
"""

import asyncio
import sys

import plainview
from plainview.agent import Approval, Gate, StepRefusedError
from plainview.terminal import printable


async def ask(held: Approval) -> bool:
    print(printable(held.summary))
    for name, value in held.fields:  # These come from the page, so they are made safe to print.
        print(f"  {printable(name)}: {printable(value)}")
    return (await asyncio.to_thread(input, "Allow it? [y/N] ")).strip().lower() == "y"


async def main(policy: str, url: str, button: str) -> None:
    async with plainview.launch_async(policy=policy) as session:
        with Gate(session.browser.proxy.state_dir, confirm=ask) as gate:
            page = plainview.AsyncGatedPage(session.page, gate)
            try:
                await page.goto(url, intent="open the page")
                await page.click(session.page.get_by_role("button", name=button), intent=f"press {button}")
                await session.page.wait_for_load_state()
                print(*map(printable, str(await page.read()).splitlines()), sep="\n")
            except StepRefusedError as refusal:
                print(refusal)


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
