"""Usage: python -m apps.library.serve FOLDER USERNAME PASSWORD. Prints its port, and serves until its input ends."""

import io
import json
import secrets
import sys
import threading
from pathlib import Path

import django
from django.conf import settings
from django.contrib.staticfiles.handlers import StaticFilesHandler
from django.core.management import call_command
from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
from django.core.wsgi import get_wsgi_application

CONTRIB = ["admin", "auth", "contenttypes", "sessions", "messages", "staticfiles"]
CONTEXT_PROCESSORS = [
    "django.template.context_processors.request",
    "django.contrib.auth.context_processors.auth",
    "django.contrib.messages.context_processors.messages",
]


def configure(folder):
    settings.configure(
        SECRET_KEY=secrets.token_hex(),
        ALLOWED_HOSTS=["127.0.0.1"],
        ROOT_URLCONF="apps.library.urls",
        STATIC_URL="/static/",
        INSTALLED_APPS=[*(f"django.contrib.{name}" for name in CONTRIB), "apps.library"],
        DATABASES={"default": {"ENGINE": "django.db.backends.sqlite3", "NAME": folder / "library.db"}},
        PASSWORD_HASHERS=["django.contrib.auth.hashers.MD5PasswordHasher"],  # The default is slow on purpose.
        MIDDLEWARE=[
            "django.middleware.security.SecurityMiddleware",
            "django.contrib.sessions.middleware.SessionMiddleware",
            "django.middleware.common.CommonMiddleware",
            "django.middleware.csrf.CsrfViewMiddleware",
            "django.contrib.auth.middleware.AuthenticationMiddleware",
            "django.contrib.messages.middleware.MessageMiddleware",
            "django.middleware.clickjacking.XFrameOptionsMiddleware",
        ],
        TEMPLATES=[
            {
                "BACKEND": "django.template.backends.django.DjangoTemplates",
                "APP_DIRS": True,
                "OPTIONS": {"context_processors": CONTEXT_PROCESSORS},
            }
        ],
    )
    django.setup()


def fill(username, password):
    from apps.library.models import Author, Book
    from django.contrib.auth.models import User

    call_command("migrate", run_syncdb=True, verbosity=0)
    User.objects.create_superuser(username, password=password)
    marsh, reed = (Author.objects.create(name=name) for name in ("Ada Marsh", "Ben Reed"))
    Book.objects.create(title="Herons", author=marsh, shelf="nature", summary="Tall birds.", remarks="Spine is loose.")
    Book.objects.create(title="Lanterns", author=reed, shelf="fiction", summary="A night on the river.")


def recording(application, journal):
    def record(environ, start_response):
        body = environ["wsgi.input"].read()
        target = f"{environ['PATH_INFO']}?{environ['QUERY_STRING']}".removesuffix("?")
        headers = {name[5:].replace("_", "-"): value for name, value in environ.items() if name.startswith("HTTP_")}
        journal.write(json.dumps([environ["REQUEST_METHOD"], target, headers, body.hex()]).encode() + b"\n")
        return application(environ | {"wsgi.input": io.BytesIO(body)}, start_response)

    return record


def main(folder, username, password):
    configure(Path(folder))
    fill(username, password)
    with Path(folder, "requests.jsonl").open("ab", buffering=0) as journal:
        server = ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler)
        server.set_app(recording(StaticFilesHandler(get_wsgi_application()), journal))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        print(server.server_port, flush=True)
        sys.stdin.read()


if __name__ == "__main__":
    main(*sys.argv[1:])
