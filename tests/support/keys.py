"""Made-up keys in the forms that real vendors use."""

import random
import string


def noise(length, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(length).choices(alphabet, k=length))


def hexes(length):
    return noise(length, "0123456789abcdef")


KEYS = {
    "openai": f"sk-{noise(20)}T3Blbk" + f"FJ{noise(20)}",
    "openai project": f"sk-proj-{noise(60)}_{noise(40)}-{noise(54)}",
    "anthropic": f"sk-ant-api03-{noise(93)}AA",
    "openrouter": f"sk-or-v1-{hexes(64)}",
    "github": f"ghp_{noise(36)}",
    "github fine-grained": f"github_pat_{noise(22)}_{noise(59)}",
    "gitlab": f"glpat-{noise(20)}",
    "aws id": "AKIA" + noise(16, string.ascii_uppercase + "234567"),
    "aws secret": f"{noise(13)}/{noise(7)}+{noise(18)}",
    "google": f"AIza{noise(35)}",
    "hugging face": f"hf_{noise(34, string.ascii_letters)}",
    "groq": f"gsk_{noise(52)}",
    "slack": f"xoxb-{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}",
    "stripe": f"sk_live_{noise(99)}",
    "npm": f"npm_{noise(36)}",
    "sendgrid": f"SG.{noise(22)}.{noise(43)}",
    "twilio": f"SK{hexes(32)}",
    "mailchimp": f"{hexes(32)}-us12",
    "telegram": f"{noise(9, string.digits)}:{noise(35)}",
    "jwt": f"eyJ{noise(17)}.eyJ{noise(50)}.{noise(43)}",
    "no known vendor": noise(40),
}
KEY = KEYS["github"]
