from django.urls import path

from agents.chat.views import (
    accounts,
    approvals,
    conversations,
    files,
    integrations,
    members,
    memory,
    sources,
    wiki,
)

urlpatterns = [
    path("conversations", conversations.Conversations.as_view()),
    path("conversations/<uuid:id>", conversations.ConversationDetail.as_view()),
    path("conversations/<uuid:id>/messages", conversations.Messages.as_view()),
    path("conversations/<uuid:id>/events", conversations.Events.as_view()),
    path("conversations/<uuid:id>/results/<str:result_id>", conversations.ResultDetail.as_view()),
    path("runs/<uuid:id>", conversations.RunDetail.as_view()),
    path("runs/<uuid:id>/cancel", conversations.RunCancel.as_view()),
    path("sources/<str:name>/query", sources.SourceQuery.as_view()),
    path("wiki/search", wiki.Search.as_view()),
    path("wiki/pages/<path:path>", wiki.PageDetail.as_view()),
    path("files", files.FileList.as_view()),
    path("files/<path:path>", files.FileDetail.as_view()),
    path("memory", memory.Memory.as_view()),
    path("memory/<int:id>", memory.Passage.as_view()),
    path("approvals", approvals.Approvals.as_view()),
    path("approvals/<uuid:id>", approvals.ApprovalDetail.as_view()),
    path("approvals/<uuid:id>/decision", approvals.Decision.as_view()),
    *integrations.urlpatterns,
    path("invitations", members.Invitations.as_view()),
    path("audit", accounts.Audit.as_view()),
    path("usage", accounts.Usage.as_view()),
]
