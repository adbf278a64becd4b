"""The builder's pages, and a running study's items, at 5,000 items and 20,000 cells: CPU time and size."""

import io
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import tomli_w

from delphi.settings import Settings
from delphi.tuning import tune
from delphi.web.app import create_app
from delphi.workflow.accounts.coordinators import create_first_coordinator
from delphi.workflow.core.site import Site

_ACCOUNT = {"email": "lead@example.org", "password": "a simulated password"}
_FACTORS = {
    f"Factor {k}": [f"level {n} of this factor" for n in range(size)]
    for k, size in enumerate((5, 5, 5, 5, 4, 2))
}
_STUDY = {
    "slug": "large",
    "title": "A simulated study",
    "privacy": "anonymous",
    "rounds": [{"opens": f"2099-0{month}-01", "closes": f"2099-0{month}-20"} for month in (1, 2, 3)],
    "criteria": [{"id": f"c{k}", "kind": "rating", "text": f"Treatment {k}"} for k in range(4)],
    "items": [{"id": "s", "factors": _FACTORS, "help": "What it means. " * 10, "domain": "{Factor 0}"}],
    "orders": [{"factor": name, "should_not": "fall"} for name in _FACTORS],
    "translations": {"es": {"title": "Un estudio simulado"}},
}
_PAGES = (
    "items items?page=50 items/s-4000 criteria criteria/items orders scenarios panel method rule welcome "
    "schedule mails/invitation languages languages/es try launch"
)


def main() -> None:
    with TemporaryDirectory() as folder:
        site = Site(Settings.model_construct(data_dir=Path(folder), base_url="http://localhost"))
        create_first_coordinator(site, **_ACCOUNT, name="Lead", now=site.now())
        app = create_app(site)
        app.config["WTF_CSRF_ENABLED"] = False
        tune()
        client = app.test_client()
        client.post("/sign-in", data=_ACCOUNT)

        def timed(path: str, data: dict[str, object] | None = None) -> tuple[float, int]:
            start = time.process_time()
            response = client.post(path, data=data) if data else client.get(path)
            assert response.status_code in (200, 303), (path, response.status_code)
            return 1_000 * (time.process_time() - start), len(response.data) // 1_000

        def show(path: str) -> None:
            (first, _), (again, size) = timed(path), timed(path)
            print(f"{path:36} first {first:5.0f} ms, again {again:5.0f} ms, {size:4} kB")

        file = io.BytesIO(tomli_w.dumps(_STUDY).encode()), "study.toml"
        print(f"Uploading: {timed('/drafts/upload', {'file': file})[0]:.0f} ms")
        print(f"Saving an item: {timed('/drafts/1/items/s-1', {'help': 'New'})[0]:.0f} ms")
        for page in _PAGES.split():
            show(f"/drafts/1/{page}")
        print(f"Launching: {timed('/drafts/1/launch', {'revision': 2})[0]:.0f} ms")
        for page in ("items", "items?page=50", "items/4000"):
            show(f"/studies/large/{page}")


if __name__ == "__main__":
    main()
