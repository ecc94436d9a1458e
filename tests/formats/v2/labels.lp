% Rules for labels, learnt by dvae.
%
% An item is castors if base is castors.
% Anything else is legs.
%
% Describe one item by facts value(Attribute,Value), leaving out what is unknown.

label("castors") :- value("base","castors").
label("legs") :- not label("castors").

% dvae: {"format_version": 2, "task": "labels", "rules": [[[["base", "=", "castors"]], "castors"]], "columns": [{"name": "base", "ordered": false, "decimals": 0, "order": [], "step": "1", "derived": false, "wording": {"kind": "classes", "phrases": {}, "low": "", "high": "", "origin": "user", "fit": null}}], "fingerprint": null, "background": "", "default": "legs", "subject": ""}
