"""What an import stored."""

from evh.actions.importing.files import ImportResult
from evh.phrases import counted, listed
from evh.render.doc import Doc
from evh.render.views import draw_view


def draw_imported(reply: ImportResult) -> Doc:
    doc = Doc()
    for each in reply.goals:
        if each.arms:
            doc.line(
                f"Imported {counted(len(each.arms), 'arm')} into {each.goal}: {listed(each.arms)}."
            )
        if each.unchanged:
            doc.line(f"Already in {each.goal}, so nothing was added: {listed(each.unchanged)}.")
        for path in each.created:
            about = (
                f"{each.decides} decides, {each.better} is better"
                if path.endswith(".toml")
                else counted(each.items, "item")
            )
            doc.line(f"Wrote {path}: {about}.")
        if each.rescored:
            doc.line(f"Scored with the scorer of {each.goal}: {listed(each.rescored)}.")
    views = [each.view for each in reply.goals if each.view]
    if suite := reply.suite:
        for path in suite.created:
            doc.line(f"Wrote {path}: a suite of {counted(len(suite.parts), 'part')}.")
        if views or suite.created:  # Its view has each part's value.
            views = [suite.view, *(view for view in views if view.goal not in suite.parts)]
    for view in views:
        draw_view(doc.heading(view.goal), view)
    return doc
