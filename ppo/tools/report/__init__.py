"""`ppo report`: one HTML file about a run, which needs no network and no script.

`showing` plays the policy, `params` lists what it was trained with, and `command` fills `page.html` with those.
"""

from ppo.tools.report.command import write_report
