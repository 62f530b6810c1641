"""One-time links, and the few allauth pages that Wellkept offers. There is no sign-up."""

from allauth.account import views as allauth
from django.urls import include, path, re_path

from accounts.signin import views
from accounts.signin.views import in_person_only

password_pages = [
    path("change/", in_person_only(allauth.password_change), name="account_change_password"),
    path("set/", in_person_only(allauth.password_set), name="account_set_password"),
    path("reset/", in_person_only(allauth.password_reset), name="account_reset_password"),
    path("reset/done/", allauth.password_reset_done, name="account_reset_password_done"),
    path("reset/key/done/", allauth.password_reset_from_key_done, name="account_reset_password_from_key_done"),
    re_path(
        r"^reset/key/(?P<uidb36>[0-9a-f]{32})-(?P<key>[-\w]+)/$",
        in_person_only(allauth.password_reset_from_key),
        name="account_reset_password_from_key",
    ),
]

urlpatterns = [
    path("link/<str:token>", views.link, name="link"),
    path("setup/<str:token>", views.setup, name="setup"),
    path("account/login/", allauth.login, name="account_login"),
    path("account/logout/", allauth.logout, name="account_logout"),
    path("account/inactive/", allauth.account_inactive, name="account_inactive"),
    path("account/password/", include(password_pages)),
]
