"""The page behind "Stop these emails". Its signed link is the credential, and opening it changes nothing."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from scheduler import actions
from scheduler.recipients import stoppable_by
from workspace.common.errors import NotFound


@csrf_exempt  # A mail reader's own Unsubscribe button posts here, as RFC 8058 has it.
@require_http_methods(["GET", "HEAD", "POST"])
def stop_report(request: HttpRequest, token: str) -> HttpResponse:
    try:
        schedule, addresses = stoppable_by(token)
    except NotFound as error:
        return render(request, "scheduler/stop.html", {"problem": str(error)}, status=404)
    chosen = request.POST.get("address") or (addresses[0] if len(addresses) == 1 else None)
    if request.method == "POST" and chosen in addresses:
        actions.stop_emailing(schedule.pk, chosen)
        return render(request, "scheduler/stop.html", {"stopped": chosen})
    return render(request, "scheduler/stop.html", {"addresses": addresses})
