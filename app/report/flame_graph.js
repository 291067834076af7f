// A click widens a frame of a flame graph and all its callers, and the style sheet hides their other callees.
for (const graph of document.querySelectorAll(".flame")) {
  for (const label of graph.querySelectorAll("p")) {
    label.title = label.textContent;
    label.onclick = () => {
      for (const frame of graph.querySelectorAll("div")) frame.classList.toggle("zoomed", frame.contains(label));
    };
  }
}
