"""What the tests of the app share."""

PHONE = {"width": 340, "height": 680}
HOSTILE = "<img src=x onerror=alert(1)><script>alert(2)</script>"


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def ask(within, question):
    (field := within.get_by_label("Your question")).fill(question)
    field.press("Enter")
