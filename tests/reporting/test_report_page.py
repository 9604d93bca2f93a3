"""The page of `sasswrap report --html`, in a real browser."""

import json
import os
import re

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from support.project import APPLY
from support.toolkits import need, tool

QUIET = "--disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"
MARKUP = "</script><!--<img src=x onerror=\"document.title='run'\">&amp;$data"


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = str(need("chromium"))
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in ("--headless", "--disable-gpu", "--window-size=1440,1000", profile, *QUIET.split()):
        options.add_argument(flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, Service(str(need("chromedriver")))) as driver:
        yield driver


@pytest.fixture
def record(project, built):
    project.configure(APPLY)
    return project.record("-arch=sm_80", built / "k.ptx", "-o", "k.cubin", program="sasswrap-ptxas")


def open_page(browser, project, *records):
    for number, record in enumerate(records):
        project.write(f"records/{number}.json", json.dumps(record))
    project.run("sasswrap", "report", "records", "--html", "report.html")
    browser.get((project / "report.html").as_uri())
    assert browser.get_log("browser") == []
    assert browser.execute_script("return performance.getEntriesByType('resource')") == []


def texts(browser, selector):
    return browser.execute_script(
        "return [...document.querySelectorAll(arguments[0])].map(e => e.textContent)", selector
    )


def column(browser, title):
    return texts(browser, f"tbody td:nth-child({texts(browser, 'th').index(title) + 1})")


def click(browser, text):
    browser.find_element(By.XPATH, f"//button[.='{text}']").click()


def search(browser, words):
    browser.find_element(By.ID, "search").send_keys(Keys.CONTROL, "a", Keys.NULL, words or Keys.DELETE)


def test_the_diff_is_what_nvdisasm_prints(browser, project, record):
    open_page(browser, project, record)
    assert texts(browser, "#verdict") == ["No problems"]
    browser.find_element(By.XPATH, "//td[.='hot']").click()
    assert texts(browser, "#detail h2") == ["hot"]
    (finding,) = (finding for finding in record["findings"] if finding["function"] == "hot")
    listing = project.run(tool("nvdisasm"), "-c", "k.cubin").stdout.partition(".text.hot:")[2]
    printed = [re.search(rf"/\*{offset:04x}\*/\s*(.*?) ?;", listing)[1] for offset in finding["offsets"]]
    assert texts(browser, ".diff .new .text") == printed
    assert set(texts(browser, ".diff .old mark")) == {"keep_issuing=0"}
    assert set(texts(browser, ".diff .new mark")) == {"keep_issuing=1"}
    piped = project.run("sasswrap", "report", "--html", "records").stdout
    assert piped == (project / "report.html").read_text()


def test_names_stay_text(browser, project, record):
    record["sources"] = record["products"][0]["sources"] = [MARKUP]
    record["blocks"][0]["id"] = record["steps"][0]["name"] = MARKUP
    for finding in record["findings"]:
        finding |= dict.fromkeys(("function", "image", "id", "message", "arch"), MARKUP) | {"outcome": "flagged"}
        finding["detail"] |= {"lines": [f"+{MARKUP}"], "before": {MARKUP: 1}}
    open_page(browser, project, record)
    assert column(browser, "function") == column(browser, "arch") == [MARKUP]
    assert f"+{MARKUP}" in texts(browser, ".diff div") and MARKUP in texts(browser, "#notices li")[0]
    click(browser, "Files")
    assert browser.find_elements(By.TAG_NAME, "img") == [] and browser.title != "run"


def test_ten_thousand_kernels(browser, project, record):
    def file(number):
        findings = []
        for n in range(100 * number, 100 * number + 100):
            model = record["findings"][0]
            detail = model["detail"] | {"words": model["detail"]["words"][:1]}
            detail["before"] = detail["before"] | {"registers": n % 251}
            findings.append(model | {"function": f"kernel_{n}", "arch": f"sm_{80 + n % 2 * 6}", "detail": detail})
            findings[-1] |= {"rewritten": n * 7 % 10_000 + 1, "outcome": "rewrote" if n % 1000 else "declined"}
        product = record["products"][0] | {"path": f"file_{number}.o"}
        return record | {"products": [product], "findings": findings}

    open_page(browser, project, *map(file, range(100)))
    assert texts(browser, "#count") == ["1\N{EN DASH}100 of 10,000 functions"]
    assert len(browser.find_elements(By.CSS_SELECTOR, "body *")) < 3000
    assert len(texts(browser, "figure")) == 4
    assert all(bar.size["width"] > 0 for bar in browser.find_elements(By.CSS_SELECTOR, ".bar i"))
    click(browser, "function")
    click(browser, "Next")
    assert column(browser, "function")[:2] == ["kernel_100", "kernel_101"]
    click(browser, "registers")
    assert column(browser, "registers")[0] == "250"
    click(browser, "registers")
    assert column(browser, "registers")[0] == "0"
    search(browser, "KERNEL_9999")
    assert column(browser, "function") == texts(browser, "#detail h2") == ["kernel_9999"]
    assert len(texts(browser, ".diff .new")) == 1
    search(browser, "")
    Select(browser.find_element(By.ID, "outcome")).select_by_visible_text("declined")
    assert texts(browser, "#count") == ["10 functions"]
    Select(browser.find_element(By.ID, "outcome")).select_by_index(0)
    click(browser, "Files")
    browser.find_element(By.XPATH, "//bdi[.='file_7.o']").click()
    Select(browser.find_element(By.ID, "arch")).select_by_visible_text("sm_86")
    assert sorted(column(browser, "function")) == [f"kernel_{n}" for n in range(701, 800, 2)]
    assert browser.get_log("browser") == []
