from django.urls import path

from agents.chat import views

urlpatterns = [
    path("conversations", views.Conversations.as_view()),
    path("conversations/<uuid:id>/messages", views.Messages.as_view()),
    path("conversations/<uuid:id>/events", views.Events.as_view()),
    path("conversations/<uuid:id>/results/<str:result_id>", views.ResultDetail.as_view()),
    path("runs/<uuid:id>", views.RunDetail.as_view()),
    path("runs/<uuid:id>/cancel", views.RunCancel.as_view()),
    path("sources/<str:name>/query", views.SourceQuery.as_view()),
    path("audit", views.Audit.as_view()),
]
