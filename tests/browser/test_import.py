from playwright.sync_api import expect

from tests.browser.people import choose_file, correct, open_console, press, served, submit_dialog

FILE = "Ask;Say;Tier\nHours?;We close at six.;\nPrice?;<p>Only <b>$9</b></p>;pro\nPhone?;#N/A;\n"


def test_columns_are_mapped_changes_shown_refused_rows_mended_and_the_import_undone(serve, new_page):
    server = serve()
    correct(server, "Hours?", "We close at five.")
    page = open_console(new_page(), server, "transfer")
    choose_file(page, "File", "faq.csv", FILE.encode())
    press(page, "Check the file")
    expect(page.get_by_role("alert")).to_contain_text("Say under Columns what each holds")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    for column, label in (("Ask", "Question"), ("Say", "Answer"), ("Tier", "Tells answers apart, as context")):
        page.get_by_label(f"“{column}” holds").select_option(label=label)
    press(page, "Check the file")

    expect(page.locator("del")).to_have_text(["five"])
    expect(page.locator("ins")).to_have_text(["six"])
    expect(page.get_by_text("Answer: Only **$9**")).to_be_visible()
    expect(page.get_by_text("Context: tier=pro")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download the refused rows")
    refused = download.value.path().read_bytes()
    press(page, "Import 2 rows")
    expect(page.get_by_text("The import is done.")).to_be_visible()
    assert served(server, "Hours?") == "We close at six."

    choose_file(page, "File", download.value.suggested_filename, refused.replace(b'"#N/A"', b'"555 0100"'))
    press(page, "Check the file")
    press(page, "Import 1 row")
    expect(page.get_by_role("heading", name="faq-refused.csv")).to_be_visible()

    press(page.get_by_role("listitem").filter(has_text="faq.csv"), "Undo")
    submit_dialog(page, "Undo the import")
    expect(page.get_by_text("1 removed, 1 restored, 0 left.")).to_be_visible()
    assert (served(server, "Hours?"), served(server, "Phone?")) == ("We close at five.", "555 0100")
