"""The routes behind their guard."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException

from node import PRODUCT, RESEARCH_NOTICE, __version__
from node.console.guard import Guard, wants_json
from node.console.rendering import compile_templates, render
from node.console.routes import access, files, pages, readings, remedies, uploads
from node.console.routes.monitoring import monitoring
from node.console.visit import Site
from node.errors import InputError, TaskError
from processing.images import UnusableImageError


def make_app(site: Site) -> FastAPI:
    """Return the console of a running node."""
    app = FastAPI(
        title=PRODUCT,
        version=__version__,
        description=RESEARCH_NOTICE,
        openapi_url="/api/openapi.json",
        docs_url=None,  # its page loads scripts from other hosts
        redoc_url=None,
    )
    app.state.site = site
    app.include_router(monitoring(site.config, site.node.ledger, site.node.faults))
    for module in (access, pages, remedies, readings, files, uploads):
        app.include_router(module.router)
    app.mount("/static", StaticFiles(packages=[("node.console", "static")]))
    app.middleware("http")(Guard(site.config.console, site.logins))
    for kind in (HTTPException, RequestValidationError, InputError, TaskError, UnusableImageError):
        app.add_exception_handler(kind, _explain)
    compile_templates()
    return app


def _explain(request: Request, error: Exception) -> Response:
    status, detail, headers = 422, str(error), None
    if isinstance(error, HTTPException):
        status, detail, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):  # its own text would repeat a password
        detail = "; ".join(f"{each['loc'][-1]}: {each['msg']}" for each in error.errors())
    if wants_json(request):
        return JSONResponse({"detail": detail}, status, headers)
    return render(request, "error.html", status, detail=detail)
