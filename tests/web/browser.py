"""Debian's Chromium, headless, with no way out but loopback."""

import os
import shutil

from selenium import webdriver
from selenium.webdriver.chrome.service import Service


def open_browser(cleanup):
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ["headless=new", "window-size=1280,1400", "disable-gpu", "disable-dev-shm-usage",
                 "no-proxy-server", "disable-background-networking",
                 "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]:
        options.add_argument("--" + flag)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium does not start as root without it.
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    options.ignore_local_proxy_environment_variables()
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    cleanup(browser.quit)
    return browser
