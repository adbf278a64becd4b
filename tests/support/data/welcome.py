"""Files and settings for a study with its own appearance and consent form."""

from io import BytesIO

from PIL import Image, PngImagePlugin

SHEET = b"%PDF-1.4\n% What taking part involves\n%%EOF\n"
STATEMENTS = [
    {"id": "read", "text": "I have read the **information sheet**."},
    {"id": "quote", "text": "My words may be quoted.", "required": False},
]
SCREENING = [
    {
        "id": "years",
        "text": "How long have you treated knees?",
        "options": ["Under 5 years", "Longer"],
        "eligible": ["Longer"],
    },
    {"id": "where", "text": "Where do you work?"},
]


def picture(format="PNG", size=(120, 40), colour="#8a1538"):
    """Make a picture whose metadata say “Zqsecret”, and a JPEG's that it lies on its side."""
    exif, text = Image.Exif(), PngImagePlugin.PngInfo()
    exif[0x010F], exif[0x0112] = "Zqsecret", 6
    text.add_text("Author", "Zqsecret")
    metadata = {"pnginfo": text} if format == "PNG" else {"exif": exif, "comment": "Zqsecret"}
    Image.new("RGB", size, colour).save(out := BytesIO(), format, **metadata)
    return out.getvalue()


def welcome():
    return {
        "introduction": "See [our page](https://example.org/knee). <b>Not bold</b>\n\n![A knee](knee.jpg)",
        "contact": "The study office, office@example.org",
        "appearance": {
            "institution": "University of Zq",
            "colour": "#ffcc00",
            "logo": {"file": "logo.png", "content": picture()},
            "pictures": [{"file": "knee.jpg", "content": picture("JPEG")}],
        },
        "consent": {
            "label": "Form 2.1",
            "sheets": [{"file": "sheet.pdf", "content": SHEET}],
            "statements": STATEMENTS,
        },
        "screening": {"questions": SCREENING, "approve_automatically": True},
    }
