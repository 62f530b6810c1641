import pytest

from accounts.errors import Unprocessable
from memoryapp.models import Revision
from memoryapp.text.secrets import MARKER, mask, masked_spans, only_stated_one, redact, refuse_secrets

# The secret is between braces. The numbers are those that card schemes and banks publish for testing.
STATED = """
for the NAS the login is bob / {hunter2}, why does it reject me
My login for the portal is kim@example.com/{Tr0ub4dor&3}.
credentials: deploy:{pa55-word}
I log in with admin / {letmein}
My user/pass for the NAS: bob/{sunshine}
My card is {4111 1111 1111 1111}, security code {737}.
Pay with {5555-5555-5555-4444 12/29 123} please
Use {378282246310005}.
amex {3782 822463 10005}, CVC: {1234}
It's {4242424242424242, exp 04/2030}, and the CVV is {314}.
{4111111111111111} {5555555555554444}
我的卡号是{4111111111111111}。
card:{4111.1111.1111.1111}
My credit card is {4111 1111 1111 1112}.
Charge {6011 1111 1111 1117} for order 4111111111111111.
Card for the order: {4242 4242 4242 4242}
Use this card for my booking {5555 5555 5555 4444}
Please pay the invoice: {4242424242424242 12/28 123}
For the booking: {4111 1111 1111 1111}, CVC {737}
exp 12/28 {4111 1111 1111 1111}
cvv {123} {4111 1111 1111 1111}
card 2 {4111 1111 1111 1111}
1,{4111111111111111,12/28}
my visa {4111111111111111 exp 12/28 code 123}
The three digits on the back are {123}.
The password I use for Gmail is {BlueFish99}.
My wifi password, by the way, is {BlueFish99}
My password is {Pa(ss)w0rd}
my password is {blue.fish.Tank}
Pay into {GB29 NWBK 6016 1331 9268 19} by Friday.
iban {de89370400440532013000} is mine
{FR14 2004 1010 0505 0001 3M02 606}
Sort code {60-16-13}, account number {31926819}.
Routing number {021000021} and account {000123456789}.
My bank account no. is {12345678}.
my wifi password is {Tr0ub4dor&3}, thanks
My wifi password is {sunshine}.
The password for the guest network is {bluebell} and the router is upstairs.
My passphrase is {correct horse battery staple}.
Password: {hunter2}
the wifi password's "{open sesame}" if they ask
I changed my Netflix password to {Maple!Leaf9}.
{hunter2} is my email password
log in with user sam and password {s3cretpass}
My PIN is {4821}.
Card-{4111111111111111}
Remember that my Netflix password is {popcorn}
Wifi: HomeNet, pass: {abcd1234}
my wifi password is {darling}
The alarm code is {19 84 22}.
DB_PASSWORD={n0tverysecret}
My password is now {kiwi-mango-77}.
Mi contraseña es {girasol22}.
Mein WLAN-Passwort lautet {Sonnenblume}.
Mon mot de passe est {soleil!2020}
我的密码是{abc12345}，别忘了
Мой пароль: {qwerty123}
"""
INNOCENT = """
The login is SAML / OAuth2.
Login is email/2FA, or Google / Apple.
The login is at example.com/login2
login: https://example.com/a1
The login is localhost:8000
Last login: Tue 10:42:07
The login is broken / error500
credentials: config/prod2.json
My credentials are BSc / MSc, and I log in with Chrome and Windows11.
login: POST /api/v2
My order number is 4111 1111 1111 1112.
Order #4111111111111111 has not come.
It was 113-4567890-1234567 on the site.
I paid by card, and the order number is 4111111111111111.
The password I use for Gmail is weak.
The password is settings.DB_PASSWORD
The parcel is 9400 1000 0000 0000 0000 00.
IMEI 490154203237518
Call +44 7700 900123 or 0113 496 0000.
It returned 0.4111111111111111 at 1735689600000.
41111111-1111-1111-8111-111111111111
The years 2021 2022 2023 2024 were lean.
My gas account number is 55512345.
Rent goes to GB29 NWBK 6016 1331 9268 91.
Flight BA24 leaves at ten from gate twelve
My password is in the safe.
The wifi password is on the fridge.
My password is too short, and my old password was compromised.
I forgot my password again.
Set the password to expire after 30 days
The password is case-sensitive.
A password is mandatory.
My password is 12 characters long.
My password is stored in 1Password.
My password manager is Bitwarden.
What's my password?
The password is expiring next week.
Password: at least twelve characters
password = os.environ["DB_PASSWORD"]
def sign_in(password: str):
I sent the password to Maria.
Connect pin 13 to ground. The pin is loose.
My PIN code is 560001, in Bengaluru.
Mi contraseña es muy larga.
Mein Passwort ist abgelaufen.
我的密码是什么？
"""


@pytest.mark.parametrize("marked", STATED.strip().splitlines())
def test_a_stated_secret_is_redacted_once_and_the_rest_stays(marked):
    pieces = marked.replace("}", "{").split("{")
    text, redacted = "".join(pieces), MARKER.join(pieces[::2])
    assert (redact(text), mask(text), redact(redacted)) == (redacted, redacted, redacted)
    with pytest.raises(Unprocessable) as raised:
        refuse_secrets({"text": text})
    assert pieces[1] not in raised.value.detail


@pytest.mark.parametrize("text", INNOCENT.strip().splitlines())
def test_other_numbers_and_talk_of_passwords_stay(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "fields",
    [
        {"value": {"wifi": {"password": "sunshine"}}},
        {"metadata": {"cards": [4111111111111111]}},
        {"key": "bank.pin", "value": 4821},
    ],
)
def test_a_fields_name_says_what_its_value_is(fields):
    with pytest.raises(Unprocessable):
        refuse_secrets(fields)


def test_an_id_that_happens_to_have_a_cards_check_digit_stays():
    assert refuse_secrets({"metadata": {"order_id": 4111111111111111, "password": None, "pin": True}}) is None


def test_withheld_stretches_follow_their_words_through_masking():
    text = "My PIN is 4821. I live in Leeds. I like tea."
    [(start, end)] = masked_spans(text, [(16, 32)])
    assert mask(text)[start:end] == "I live in Leeds."


def test_what_an_earlier_release_stored_is_masked_on_the_way_out(alice):
    record = alice.remember("My wifi is slow.")
    stored = {"text": "My wifi password is sunshine.", "value": {"card": "4111 1111 1111 1111"}}
    Revision.objects.filter(record_id=record["id"]).update(**stored)
    context = alice.recall("wifi")
    assert f"My wifi password is {MARKER}." in context["text"]
    for answer in (context, alice.get(f"/contexts/{context['id']}"), alice.get("/records")):
        assert "sunshine" not in str(answer)
        assert "4111 1111" not in str(answer)


@pytest.mark.parametrize(
    ("text", "empty"),
    [
        ("My card is 4111 1111 1111 1111, CVC 737.", True),
        ("I live in Leeds and my wifi password is sunshine.", False),
        ("...", False),
    ],
)
def test_a_text_that_only_stated_a_secret_leaves_nothing_to_remember(text, empty):
    assert only_stated_one(redact(text)) is empty
