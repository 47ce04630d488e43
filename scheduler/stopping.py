"""The page behind "Stop these emails". Its signed link is the credential, and opening it changes nothing."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from scheduler.models import Alert
from scheduler.recipients import stop_emailing, stoppable_by
from workspace.common.errors import NotFound


@csrf_exempt  # A mail reader's own Unsubscribe button posts here, as RFC 8058 has it.
@require_http_methods(["GET", "HEAD", "POST"])
def stop_report(request: HttpRequest, token: str) -> HttpResponse:
    try:
        sender, addresses = stoppable_by(token)
    except NotFound as error:
        return render(request, "scheduler/stop.html", {"problem": str(error)}, status=404)
    what = "alert" if isinstance(sender, Alert) else "report"
    chosen = request.POST.get("address") or (addresses[0] if len(addresses) == 1 else None)
    if request.method == "POST" and chosen in addresses:
        stop_emailing(sender, chosen)
        return render(request, "scheduler/stop.html", {"what": what, "stopped": chosen})
    return render(request, "scheduler/stop.html", {"what": what, "addresses": addresses})
