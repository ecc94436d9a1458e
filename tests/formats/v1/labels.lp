% Rules for labels, learnt by dvae.
%
% An item is castors if base is castors.
% Anything else is legs.
%
% Describe one item by facts value(Attribute,Value), leaving out what is unknown.

label("castors") :- value("base","castors").
label("legs") :- not label("castors").

% dvae: {"format_version": 1, "task": "labels", "rules": [[[["base", "=", "castors"]], "castors"]], "columns": [{"name": "base", "ordered": false, "decimals": 0, "order": []}], "fingerprint": null, "default": "legs"}
