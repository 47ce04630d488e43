"""A person in the admin, without a browser."""

import re

import httpx

PASSWORD = "correct-horse-battery"


class Admin:
    def __init__(self, url):
        self.http = httpx.Client(base_url=url, follow_redirects=True, timeout=60)

    def get(self, path):
        return self.http.get(path)

    def submit(self, path, /, **fields):
        page = self.get(path)
        return self.http.post(
            page.url, data={"csrfmiddlewaretoken": self.http.cookies["csrftoken"], **fields}
        )

    def choose_password(self, message, password=PASSWORD):
        """Follows the link in an invitation or a reset email."""
        link = re.search(r"http\S+", message.get_content())[0]
        return self.submit(link, new_password1=password, new_password2=password)

    def sign_in(self, email, password=PASSWORD):
        return "Log out" in self.submit("/admin/", username=email, password=password).text


def signed_in(stack, tenant, email):
    admin = Admin(stack.url)
    stack.client(tenant).http.post("invitations", json={"email": email}).raise_for_status()
    admin.choose_password(stack.mail.messages.pop())
    stack.mail.recipients.pop()
    assert admin.sign_in(email)
    return admin


def superuser_in(stack, name="chief"):
    login = {"DJANGO_SUPERUSER_PASSWORD": PASSWORD}
    stack.descant("createsuperuser", "--no-input", f"--username={name}", "--email=a@ops.example", env=login)
    admin = Admin(stack.url)
    assert admin.sign_in(name)
    return admin
