a:
  text: ${jsonencode(text)}
%{ if on ~}
  switched: yes
%{ endif ~}
c:
%{ for item in items ~}
  - ${jsonencode(item)}
%{ endfor ~}
d: ${number}
