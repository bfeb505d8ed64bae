from django.urls import path

from bnwsite.signin import views

urlpatterns = [
    path("sign-in/", views.sign_in, name="sign-in"),
    path("sign-in/<slug:token>/", views.use_link),
    path("sign-out/", views.sign_out, name="sign-out"),
    path("settings/password/", views.change_password, name="password"),
]
